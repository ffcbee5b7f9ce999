import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";

import { Bus } from "tersely";

const team = (bus) => Promise.all([bus.addAgent("A", { role: "PM" }), bus.addAgent("B", { groups: ["pool"] })]);

test("a handler answers and fails, and a signal ends it after the message in hand", async () => {
  const bus = Bus.memory({ maxAttempts: 1 });
  const [[a, b], stop, errors] = [await team(bus), new AbortController(), []];
  const handle = async ({ message, reply }) => {
    if (message.command === "DEL") throw new Error("gone");
    if (message.command === "NOP") return stop.abort();
    await reply({ command: "RES", payload: { n: message.payload.n + 1n } });
  };
  const serving = b.serve(handle, { signal: stop.signal, onError: (error) => errors.push(error.message) });
  assert.equal((await a.request("PING", { to: "B" })).message.command, "PONG");
  await a.send("A→B:DEL:x");
  assert.equal((await a.request(`REQ:n:${2n ** 64n}`, { to: "<pool>" })).message.payload.n, 2n ** 64n + 1n);
  await a.send("A→B:NOP");
  await a.send("A→B:EVT");
  await serving;
  assert.deepEqual([errors, (await bus.deadLetters()).map(({ reason }) => reason)], [["gone"], ["failed once: Error: gone"]]);
  const { text, attempt } = await b.inbox().recv();
  assert.deepEqual([text, attempt], ["A→B:EVT", 1]);
});

test("mail crosses connections, and what isn't acknowledged comes again", async (t) => {
  const folder = mkdtempSync(join(tmpdir(), "tersely-"));
  t.after(() => rmSync(folder, { recursive: true }));
  const [a] = await team(await Bus.open(join(folder, "bus.db")));
  const b = await (await Bus.open(join(folder, "bus.db"))).agent("B");
  const inbox = b.inbox();
  const [mail, { id }] = await Promise.all([inbox.recv(), a.send({ header: { to: "B", topic: "t" }, body: "merge?" }, { key: "k" })]);
  assert.deepEqual([mail.id, mail.from, mail.message.body], [id, "A", "merge?"]);
  assert.deepEqual(await Promise.all([inbox.recv(), inbox.recv({ timeoutMs: 10 }).then(() => inbox.close())]), [null, undefined]);
  for await (const again of b.inbox()) {
    assert.equal(again.attempt, 2);
    await again.ack();
    break;
  }
  assert.equal(await b.inbox().recv({ timeoutMs: 10 }), null);
});

test("refusals are errors with codes, and a waiting server can be stopped", async () => {
  const bus = Bus.memory();
  const [a, b] = await team(bus);
  await assert.rejects(a.send("A→Bb:NOP"), { name: "BusError", code: "unknown", hint: /`B`/ });
  await assert.rejects(a.send("A→B:DO:a:1|a:2"), { code: "duplicate-key", column: 12 });
  await assert.rejects(a.request("A→B:GET:x", { timeoutMs: 10 }), { code: "timeout" });
  await assert.rejects(a.request("A→B:GET:x", { timeout: 10 }), /no option timeout, only to, key, timeoutMs/);
  await assert.rejects(a.inbox().recv(10), TypeError);
  await a.serve(assert.fail, { signal: AbortSignal.timeout(20) });
  await bus.removeAgent("B");
  await assert.rejects(b.serve(assert.fail), /no agent `B`/);
});

test("a signal ends a request and leaves its reply, and closing a bus ends all its waits", async () => {
  const bus = Bus.memory();
  const [[a, b], stop] = [await team(bus), new AbortController()];
  const [asking, inbox] = [a.request("A→B:GET:x", { signal: stop.signal }), b.inbox()];
  const question = await inbox.recv();
  stop.abort(new Error("too late"));
  await assert.rejects(asking, /too late/);
  await assert.rejects(a.request("A→B:GET:y", { signal: stop.signal }), /too late/);
  const { id } = await question.reply("RES:x:1");
  await question.ack();
  const answer = await a.inbox().recv();
  assert.deepEqual([answer.id, (await bus.log()).length], [id, 2]);
  await answer.ack();

  const waits = Promise.all([a.serve(assert.fail), assert.rejects(a.request("A→B:GET:z"), { code: "closed" })]);
  await inbox.recv();
  await Promise.all([bus.close(), waits, bus.close()]);
  assert.equal(await inbox.recv(), null);
  await assert.rejects(a.send("A→B:NOP"), { name: "BusError", code: "closed" });
});

test("serving runs as many handlers at once as its concurrency, and no more", async () => {
  const bus = Bus.memory();
  const [a, b] = await team(bus);
  let waiting = [];
  const handle = async ({ reply }) => {
    await new Promise((resolve) => waiting.push(resolve) === 8 && setTimeout(letGo, 50));
    await reply("DONE");
  };
  const counts = [];
  function letGo() {
    counts.push(waiting.length);
    for (const resolve of waiting) resolve();
    waiting = [];
  }

  const serving = b.serve(handle, { concurrency: 8 });
  await Promise.all(Array.from({ length: 16 }, (_, n) => a.request(`DO:n:${n}`, { to: "B" })));
  await Promise.all([bus.close(), serving]);
  assert.deepEqual(counts, [8, 8]);
});

test("tasks have their state, and a path is reserved once", async () => {
  const bus = Bus.memory();
  const [a, b] = await team(bus);
  await a.send("A→<pool>:DO:task:build");
  const task = await b.inbox().recv();
  assert.deepEqual((await bus.tasks()).map(({ state, holder }) => [state, holder]), [["claimed", "B"]]);
  await task.reply("DONE");
  assert.deepEqual(await bus.tasks({ unfinished: true }), []);

  assert.deepEqual(await a.reserve("src/**", { durationMs: 60_000, reason: "login" }), await bus.reservations());
  await assert.rejects(b.reserve(["src/main.ts"]), { code: "conflict", message: /login/ });
  assert.deepEqual(await a.release(), ["src/**"]);
  await bus.close();
});
