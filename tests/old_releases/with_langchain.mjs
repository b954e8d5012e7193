import { tool } from "@langchain/core/tools";
import { ChatGoogleGenerativeAI } from "@langchain/google-genai";
import { z } from "zod";

const schema = z.object({ title: z.string() });
const stock = tool(async () => "3 copies", { name: "check_stock", description: "Count copies.", schema });
const model = new ChatGoogleGenerativeAI({ model: "gemini-3.8-flash" }).bindTools([stock]);
const history = [{ role: "user", content: "Any Dune?" }];
let reply;
while ((reply = await model.invoke(history)).tool_calls?.length) {
  history.push(reply, ...(await Promise.all(reply.tool_calls.map((call) => stock.invoke(call)))));
}
console.log(reply.text);
