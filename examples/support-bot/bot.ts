// A support bot that remembers each customer. Run it with a customer's id: `npx tsx bot.ts alice`.

import { randomUUID } from "node:crypto";
import { createInterface } from "node:readline";
import OpenAI from "openai";
import createClient from "openapi-fetch";
import type { paths } from "./memory.js";

const INSTRUCTIONS =
  "You are a shop's support assistant. Answer from the help pages and from what the customer has told you.";

const { AGENT_MEMORY_URL, AGENT_MEMORY_TOKEN, MODEL } = process.env;
const id = process.argv[2];
if (!id || !MODEL) throw new Error("Give a customer's id, and set MODEL.");

const openai = new OpenAI();
const customer = createClient<paths, "application/json">({
  baseUrl: AGENT_MEMORY_URL,
  headers: { Authorization: `Bearer ${AGENT_MEMORY_TOKEN}`, "Memory-Subject": `UTF-8''${encodeURIComponent(id)}` },
});
const conversation = randomUUID();
const history: { role: "user" | "assistant"; content: string }[] = [];

// openapi-fetch returns a refusal, and does not throw it.
function ok<Data>({ data, error, response }: { data?: Data; error?: unknown; response: Response }): Data {
  if (data === undefined) throw new Error(`The memory server answered ${response.status}.`, { cause: error });
  return data;
}

console.log("Ask a question, or type /forget to be forgotten.");
for await (const line of createInterface({ input: process.stdin })) {
  const question = line.trim();
  if (!question) continue;
  if (question === "/forget") {
    ok(await customer.DELETE("/Subjects/{id}", { params: { path: { id } } }));
    console.log("I have forgotten all that you told me.");
    break;
  }

  // The help pages and this customer's earlier conversations, as far as they bear on the question.
  const context = ok(await customer.POST("/Memory/context", { body: { q: question, exceptConversation: conversation } }));

  history.push({ role: "user", content: question });
  const completion = await openai.chat.completions.create({
    model: MODEL,
    messages: [{ role: "system", content: `${INSTRUCTIONS}\n\n${context.text}` }, ...history],
  });
  const answer = completion.choices[0]?.message.content ?? "";
  history.push({ role: "assistant", content: answer });

  ok(
    await customer.POST("/Conversations/{id}/messages", {
      params: { path: { id: conversation } },
      body: { messages: history.slice(-2) },
    }),
  );
  console.log(answer);
}
process.stdin.destroy();
