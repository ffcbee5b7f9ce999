import assert from "node:assert/strict";
import { test } from "node:test";

import { Agent, AILError, decode, decodeNote, encode, restore, Router, SessionManager, shrink, shrinkAsync, Tools, validate } from "tersely";

import { cases, DEPLOYMENTS, read } from "./fixtures.mjs";

test("the cases of AIL", () => {
  const rounded = (value) => JSON.stringify(value, (_, part) => (typeof part === "bigint" ? Number(part) : part));
  for (const { text, json } of cases("crates/message/tests/ail.jsonl")) {
    assert.equal(rounded(decode(text)), rounded(JSON.parse(json)));
    assert.deepEqual(decode(encode(decode(text))), decode(text));
  }
  assert.throws(() => decode('DO:a:"open'), AILError);
  assert.throws(() => decode("DO:😀:1|😀:2"), { name: "ParseError", pos: 8, column: 8, source: "DO:😀:1|😀:2" });
  const note = read("examples/a2al/blocker.txt").trimEnd();
  assert.deepEqual([encode(decodeNote(note)), encode(decode(note), { dialect: "a2al" })], [note, note]);
});

test("strict validation knows custom commands and namespaces", () => {
  const strict = { strictCommands: true, customCommands: new Set(["FLY"]) };
  assert.deepEqual(["FLY", "GAME.FLY", "DO"].map((text) => validate(text, strict)), Array.from({ length: 3 }, () => ({ valid: true, errors: [] })));
  assert.match(validate("SWIM", strict).errors[0], /^Unknown command: line 1, column 1/);
  assert.equal(validate("GAME.FLY", { extensions: read("examples/game.ail") }).valid, false);
});

test("a router calls its receivers at once, and a group's members in turn", () => {
  const [router, heard] = [new Router(), []];
  const [a] = ["A", "B", "C"].map((id) => {
    const agent = new Agent({ id, onMessage: ({ command }) => heard.push(id + command) });
    router.register(agent);
    return agent;
  });
  router.createGroup("pool", ["B", "C"]);
  a.send({ receiver: { type: "broadcast" }, command: "EVT" });
  for (const raw of ["A→<pool>:DO", "A→<pool>:DO", "A→[C,D]:GET", "A→D:NOP", "A→<none>:NOP"]) a.sendRaw(raw);
  assert.deepEqual(heard, ["BEVT", "CEVT", "BDO", "CDO", "CGET"]);
  assert.deepEqual(router.getLog().map(({ to }) => to), [["B", "C"], "B", "C", ["C"], "D", "<none>(empty)"]);
  assert.throws(() => new Agent({ id: "D" }).sendRaw("NOP"), /not registered/);
});

test("a session lasts while it is used", (t) => {
  t.mock.timers.enable({ apis: ["Date"] });
  const sessions = new SessionManager();
  const [used] = ["used", "idle"].map((id) => sessions.create(id, { ttl: 10 }));
  t.mock.timers.tick(8);
  used.mergeContext({ n: 1 });
  t.mock.timers.tick(8);
  assert.deepEqual([sessions.getActiveIds(), sessions.cleanup(), sessions.getOrCreate("used").getContext()], [["used"], 1, { n: 1 }]);
});

test("a request is shrunk and restored, and a tool call becomes a message", async () => {
  const request = { seed: 2n ** 63n, messages: [{ role: "tool", name: "list", content: DEPLOYMENTS }] };
  const shrunk = await shrinkAsync(request);
  assert.match(shrunk.messages[0].content, /^# packed result 1/);
  assert.deepEqual([shrink(request), shrink(request, { skip: ["li*"] })], [shrunk, request]);
  assert.deepEqual(JSON.parse(restore(shrunk).messages[0].content), JSON.parse(DEPLOYMENTS));

  const tools = new Tools();
  assert.equal(tools.definitions("openai")[0].function.strict, true);
  assert.equal(encode(tools.message("A", "send_command", { to: "B", command: "DO", fields: [] })), "A→B:DO");
  assert.throws(() => tools.message("A", "send_command", '{"command":"DO"}'), /`to` is missing/);
});
