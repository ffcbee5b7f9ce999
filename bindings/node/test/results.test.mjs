// Single results, blocks of context, and `createFetch` against a server on loopback.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

import { context, count, createFetch, rewrite, shrink, shrinkWithSaving, unpack, unpackFiles } from "tersely";

import { DEPLOYMENTS } from "./fixtures.mjs";

const REQUEST = JSON.stringify({ model: "m", messages: [{ role: "tool", tool_call_id: "c1", content: DEPLOYMENTS }] });
const post = (body, headers) => ({ method: "POST", body, headers });

/** Each of `answers` answers one request, and the last all further ones. */
async function provider(owner, ...answers) {
  const requests = [];
  const server = createServer(async (request, response) => {
    requests.push({ headers: request.headers, body: await text(request) });
    (answers.length > 1 ? answers.shift() : answers[0])(response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  owner.after(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}/v1`, requests };
}

test("one result is rewritten unless it is a file, and a call tells what it saved", () => {
  const { text: packed, saving } = rewrite(JSON.parse(DEPLOYMENTS));
  assert.deepEqual([unpack(packed), saving.after], [JSON.parse(DEPLOYMENTS), count(packed)]);
  assert.equal(rewrite(DEPLOYMENTS, { tool: "read_file", arguments: { path: "a.json" } }).text, DEPLOYMENTS);
  const shrunk = shrinkWithSaving(REQUEST);
  assert.deepEqual([shrunk.request, shrunk.saving.before], [shrink(REQUEST), count(DEPLOYMENTS)]);
});

test("a block of context gives its files back", () => {
  const path = fileURLToPath(new URL("../../../examples/deployments.json", import.meta.url));
  const block = context({ deployments: JSON.parse(DEPLOYMENTS), "notes.md": "# Notes\n" });
  assert.ok(block.startsWith(context([path]).replace(/@end.*\n$/, "")));
  assert.equal(String(unpackFiles(block)["notes.md"]), "# Notes\n");
});

test("fetch shrinks a conversation in each form of call, and leaves all else", async (owner) => {
  const { url, requests } = await provider(owner, (response) => response.end("{}"));
  const savings = [];
  const fetch = createFetch({ onSaving: (saving) => savings.push(saving) });

  await fetch(`${url}/chat/completions`, post(REQUEST, { "content-length": Buffer.byteLength(REQUEST) }));
  await fetch(new Request(`${url}/chat/completions`, post(new TextEncoder().encode(REQUEST), { "x-key": "k" })));
  await fetch(new URL(`${url}/files`), post(REQUEST, { "x-tersely-team": "search" }));
  await fetch(`${url}/messages`, post(REQUEST, { authorization: "AWS4-HMAC-SHA256 x" }));
  await fetch(`${url}/messages`, post("not JSON"));

  assert.deepEqual(requests.map(({ body }) => body), [shrink(REQUEST), shrink(REQUEST), REQUEST, REQUEST, "not JSON"]);
  assert.deepEqual([requests[1].headers["x-key"], requests[2].headers["x-tersely-team"]], ["k", undefined]);
  assert.deepEqual([savings[0], fetch.saving.saved], [shrinkWithSaving(REQUEST).saving, 2 * savings[0].saved]);
});

test("a stream passes as it arrives, and its usage is recorded", async (owner) => {
  let open;
  const { url } = await provider(owner, (response) => (open = response).writeHead(200, { "content-type": "text/event-stream" }).write("data: one\n\n"));
  const folder = mkdtempSync(join(tmpdir(), "tersely-"));
  owner.after(() => rmSync(folder, { recursive: true }));
  const stats = join(folder, "ledger.db");

  const response = await createFetch({ stats, team: "search" })(`${url}/chat/completions`, post(REQUEST));
  const reader = response.body.getReader();
  assert.equal(new TextDecoder().decode((await reader.read()).value), "data: one\n\n");
  open.end('data: {"model":"gpt-4o","usage":{"prompt_tokens":5000,"completion_tokens":7}}\n\n');
  while (!(await reader.read()).done);

  const command = fileURLToPath(new URL("../dist/command.js", import.meta.url));
  const { total, rows } = JSON.parse(execFileSync(process.execPath, [command, "stats", "--json", "--ledger", stats]));
  assert.deepEqual([total.before, rows[0].team, total.saved_cost > 0], [count(DEPLOYMENTS), "search", true]);
});

test("a request whose earlier thinking is refused is sent once more", async (owner) => {
  const refuse = (response) => response.writeHead(400).end("Invalid signature in thinking block");
  const { url, requests } = await provider(owner, refuse, (response) => response.end("accepted"), refuse);
  const fetch = createFetch();

  assert.equal(await (await fetch(`${url}/messages`, post(REQUEST))).text(), "accepted");
  assert.match(requests[1].body + requests[1].headers["anthropic-beta"], /drop_block.*thinking-binding/s);
  assert.match(await (await fetch(`${url}/messages`, post(REQUEST))).text(), /Invalid signature/);
  assert.equal(requests.length, 4);
});

test("a redirect is followed, whether or not the body has changed", async (owner) => {
  const redirect = (response) => response.writeHead(307, { location: "/v2/messages" }).end();
  const accept = (response) => response.end("{}");
  const { url, requests } = await provider(owner, redirect, accept, redirect, accept);

  for (const body of [REQUEST, Buffer.from("{}")]) assert.ok((await createFetch()(`${url}/messages`, post(body))).ok);
  assert.deepEqual([requests[1].body, requests[3].body], [shrink(REQUEST), "{}"]);
});
