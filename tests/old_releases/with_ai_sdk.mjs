import { google } from "@ai-sdk/google";
import { generateText, tool } from "ai";
import { z } from "zod";

const parameters = z.object({ title: z.string() });
const tools = { check_stock: tool({ description: "Count copies.", parameters, execute: async () => ({ copies: 3 }) }) };
console.log((await generateText({ model: google("gemini-3.8-flash"), prompt: "Any Dune?", tools, maxSteps: 5 })).text);
