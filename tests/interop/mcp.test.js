// The proxy before the reference servers, and our server, driven by the official TypeScript clients.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import test from "node:test";

import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as FirstClient } from "@modelcontextprotocol/sdk/client/index.js";
import { CreateMessageRequestSchema } from "@modelcontextprotocol/sdk/types.js";

import { TERSELY, installed, project, unpack } from "./binary.js";

const INFO = { name: "test", version: "1" };

async function connect(t, [command, ...args], cwd, client = new FirstClient(INFO)) {
  const env = { MEMORY_FILE_PATH: join(cwd, "memory.jsonl"), HOME: cwd };
  await client.connect(new StdioClientTransport({ command, args, cwd, env, stderr: "ignore" }));
  t.after(() => client.close());
  return client;
}

const wrapped = (...command) => [TERSELY, "mcp", "wrap", "--", ...command];
const call = (client, name, args = {}) => client.callTool({ name, arguments: args });
const withoutSchemas = ({ tools }) => tools.map((tool) => ({ ...tool, outputSchema: undefined }));

/** A client of the server itself, and one through the proxy. Both know the tools, and so check results. */
async function sideBySide(t, command, cwd, info = INFO) {
  const clients = await Promise.all([connect(t, command, cwd), connect(t, wrapped(...command), cwd, new FirstClient(info))]);
  const [own, relayed] = await Promise.all(clients.map((client) => client.listTools()));
  assert.deepEqual(withoutSchemas(relayed), withoutSchemas(own));
  return clients;
}

test("memory: a graph is packed, and is the same graph", async (t) => {
  // The proxy moves structured content only for a client that shows it to its model.
  const [direct, proxy] = await sideBySide(t, [installed("mcp-server-memory")], project(), { ...INFO, name: "claude-code" });
  const entities = Array.from({ length: 40 }, (_, n) => ({ name: `host ${n}`, entityType: "machine", observations: [`rack ${n % 7}`] }));
  assert.deepEqual(unpack((await call(proxy, "create_entities", { entities })).content[0].text), { entities });
  const [own, packed] = [await call(direct, "read_graph"), await call(proxy, "read_graph")];
  assert.deepEqual([packed.structuredContent, packed.content.length], [undefined, 1]);
  assert.deepEqual(unpack(packed.content[0].text), own.structuredContent);
  assert.ok(packed.content[0].text.length < JSON.stringify(own.structuredContent).length / 2);
});

test("filesystem: a JSON file stays byte for byte, and a tree is packed", async (t) => {
  const folder = project();
  const [direct, proxy] = await sideBySide(t, [installed("mcp-server-filesystem"), folder], folder);
  const path = join(folder, "deployments.json");
  writeFileSync(path, readFileSync(join(import.meta.dirname, "../../examples/deployments.json")));
  Array.from({ length: 30 }).forEach((_, n) => writeFileSync(join(folder, `${n}.txt`), ""));
  const tree = await call(direct, "directory_tree", { path: folder });
  assert.deepEqual(unpack((await call(proxy, "directory_tree", { path: folder })).content[0].text), JSON.parse(tree.content[0].text));
  assert.equal((await call(proxy, "read_text_file", { path })).content[0].text, readFileSync(path, "utf8"));
  for (const [name, args] of [["read_file", { path }], ["read_multiple_files", { paths: [path] }], ["read_text_file", { path: `${path}.absent` }]]) {
    assert.deepEqual(await call(proxy, name, args), await call(direct, name, args));
  }
});

test("everything: what isn't JSON passes as it is", async (t) => {
  const [direct, proxy] = await sideBySide(t, [installed("mcp-server-everything"), "stdio"], project());
  for (const ask of [
    (client) => call(client, "echo", { message: "é\n😀" }),
    (client) => call(client, "get-tiny-image"),
    (client) => call(client, "get-annotated-message", { messageType: "error", includeImage: true }),
    (client) => call(client, "get-structured-content", { location: "Chicago" }),
    (client) => client.listResources(),
    (client) => client.getPrompt({ name: "simple-prompt" }),
    (client) => client.getInstructions(),
  ]) {
    assert.deepEqual(await ask(proxy), await ask(direct));
  }
});

test("everything: progress and the server's own requests pass", async (t) => {
  const client = new FirstClient(INFO, { capabilities: { sampling: {} } });
  client.setRequestHandler(CreateMessageRequestSchema, () => ({ role: "assistant", model: "none", content: { type: "text", text: "sampled" } }));
  await connect(t, wrapped(installed("mcp-server-everything"), "stdio"), project(), client);
  const steps = [];
  const long = { name: "trigger-long-running-operation", arguments: { duration: 1, steps: 2 } };
  await client.callTool(long, undefined, { onprogress: ({ progress }) => steps.push(progress) });
  assert.equal(steps[0], 1);
  assert.match((await call(client, "trigger-sampling-request", { prompt: "hi" })).content[0].text, /sampled/);
});

test("an agent of each revision exchanges a note and a reply", async (t) => {
  const folder = project();
  const ann = await connect(t, [TERSELY, "mcp", "--as", "ann"], folder);
  const modern = new Client(INFO, { versionNegotiation: { mode: { pin: "2026-07-28" } } });
  const bob = await connect(t, wrapped(TERSELY, "mcp", "--as", "bob"), folder, modern);
  const text = async (...what) => (await call(...what)).content[0].text;
  const id = (await text(ann, "send", { to: "bob", topic: "login", text: "T-7 done?" })).split(" ").pop();
  assert.match(await text(bob, "receive", { wait: 30 }), /> T-7 done\?$/);
  await text(bob, "send", { reply_to: id, text: "T-7 done" });
  assert.match(await text(ann, "receive", { wait: 30 }), /> T-7 done$/);
});
