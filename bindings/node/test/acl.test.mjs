import assert from "node:assert/strict";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";

import { Answer, Runner } from "tersely";

function project(context) {
  const folder = mkdtempSync(join(tmpdir(), "tersely-"));
  writeFileSync(join(folder, "tersely.toml"), "");
  context.after(() => rmSync(folder, { recursive: true }));
  return folder;
}

test("a function does the tasks, and its words, data and errors decide how they went", async (context) => {
  const folder = project(context);
  const run = (agent, program) => new Runner({ folder, agent }).run(program);

  const repaired = await run(() => writeFileSync(join(folder, "fixed"), "green"), 'exec("cat fixed").catch(fix("it") && retry())');
  assert.deepEqual(repaired, { status: "done", output: "green", tasks: [] });
  assert.equal((await run(async () => ({ days: 3 }), 'guess := think("how long"); exec("echo", guess.days)')).output, "3\n");
  assert.equal((await run(() => "FAILED: no idea", 'fix("it")')).status, "failed");

  const logged = context.mock.method(console, "error", () => undefined);
  assert.equal((await run(() => Promise.reject(new Error("quota")), 'fix("it")')).status, "failed");
  assert.equal(logged.mock.callCount(), 1);
  await assert.rejects(run(undefined, "\nbiuld()"), { code: "unknown-method", line: 2 });
});

test("a run waits, and another runner resumes it", async (context) => {
  const folder = project(context);
  const { status, tasks } = await new Runner({ folder }).run('exec("echo x >> steps") && think("it") && exec("cat steps")');
  assert.deepEqual([status, tasks[0].kind, tasks[0].readOnly], ["waiting", "think", true]);

  const runner = new Runner({ folder });
  assert.deepEqual((await runner.waiting())[0].tasks, [tasks[0].id]);
  assert.equal((await runner.resume(tasks[0].id, Answer.ok())).output, "x\n");
});

test("a signal stops concurrent tasks, and the finally steps still run", async (context) => {
  const folder = project(context);
  const stop = new AbortController();
  const signals = [];
  const agent = (_, { signal }) => new Promise(() => signals.push(signal) === 2 && stop.abort());

  const program = 'Promise.all(think("a"), think("b")).finally(exec("touch tidied"))';
  assert.equal((await new Runner({ folder, agent }).run(program, { signal: stop.signal })).status, "interrupted");
  assert.deepEqual([existsSync(join(folder, "tidied")), ...signals.map(({ aborted }) => aborted)], [true, true, true]);
});

test("a run that is stopped before its first step doesn't go on", async (context) => {
  const folder = project(context);
  const stop = new AbortController();
  const running = new Runner({ folder }).run('exec("sleep 30") && exec("touch ran")', { signal: stop.signal });
  stop.abort();
  assert.deepEqual([(await running).status, existsSync(join(folder, "ran"))], ["interrupted", false]);
});
