// A TypeScript program with its own loop. Each line of input is a prompt.
import { createInterface } from "node:readline/promises";
import { GoogleGenAI, Type, type FunctionDeclaration, type Part } from "@google/genai";

const handlers: Record<string, (args: any) => Record<string, unknown>> = {
  find_course: () => ({ course: "Pottery", paid: 120 }),
  refund_course: ({ course }) => {
    console.log("refunding", course);
    return { refunded: 120 };
  },
};

const declarations: FunctionDeclaration[] = [
  {
    name: "find_course",
    description: "Look up a student's course.",
    parameters: { type: Type.OBJECT, properties: { student: { type: Type.STRING } }, required: ["student"] },
  },
  {
    name: "refund_course",
    description: "Give the money back.",
    parameters: { type: Type.OBJECT, properties: { course: { type: Type.STRING } }, required: ["course"] },
  },
];

async function main() {
  const config = { systemInstruction: "You look after orders.", tools: [{ functionDeclarations: declarations }] };
  const chat = new GoogleGenAI({}).chats.create({ model: "gemini-3.8-flash", config });
  const terminal = createInterface({ input: process.stdin, output: process.stdout });
  while (true) {
    let response = await chat.sendMessage({ message: await terminal.question("You: ") });
    while (response.functionCalls) {
      const message: Part[] = response.functionCalls.map(({ id, name, args }) => ({
        functionResponse: { id, name, response: handlers[name!](args) },
      }));
      response = await chat.sendMessage({ message });
    }
    console.log(response.text);
  }
}

main();
