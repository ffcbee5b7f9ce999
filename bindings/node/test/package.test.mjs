// The package as `npm pack` makes it, installed outside the checkout.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";

import { read } from "./fixtures.mjs";

const [own, cwd] = [fileURLToPath(new URL("..", import.meta.url)), mkdtempSync(join(tmpdir(), "tersely-"))];
after(() => rmSync(cwd, { recursive: true }));
const run = (program, ...words) => execFileSync(program, words, { cwd, encoding: "utf8", env: { ...process.env, npm_config_ignore_scripts: "true" } });

writeFileSync(join(cwd, "package.json"), "{}");
run("npm", "install", "--offline", "--no-audit", "--no-fund", run("npm", "pack", "--silent", own).trim());

test("both kinds of module load the same classes", () => {
  writeFileSync(join(cwd, "both.cjs"), `import("tersely").then(({ Bus, pack }) => console.log(Bus === require("tersely").Bus, pack({ name: "api" })))`);
  assert.equal(run("node", "both.cjs"), "true {name:api}\n");
});

test("the examples of the manual pass the type checker, and run", () => {
  const blocks = [...read("bindings/node/README.md").matchAll(/```ts\n(.*?)```/gs)].map((found) => found[1]);
  assert.ok(blocks.length > 3);
  // What awaits nothing at its top level must work as CommonJS too.
  const files = blocks.flatMap((block, place) => (/^\S.*await /m.test(block) ? ["mts"] : ["mts", "cts"]).map((kind) => [`${place}.${kind}`, block]));
  for (const [name, block] of files) writeFileSync(join(cwd, name), block);
  for (const types of ["@types", "undici-types"]) cpSync(join(own, "node_modules", types), join(cwd, "node_modules", types), { recursive: true });
  run("node", join(own, "node_modules/typescript/bin/tsc"), "--strict", "--module", "nodenext", "--target", "es2022", ...files.map(([name]) => name));
  for (const [name] of files) run("node", name.replace(/ts$/, "js"));
});

test("the package brings the command, which passes on its status and ends its children on a signal", async () => {
  const command = join(cwd, "node_modules/.bin/tersely");
  assert.equal(execFileSync(command, ["pack"], { input: '{"name": "api"}', encoding: "utf8" }), "{name:api}\n");
  assert.throws(() => execFileSync(command, ["pack", "--nope"], { stdio: "pipe" }), { status: 2 });

  const running = spawn(command, ["run", 'exec("echo began; sleep 60").finally(exec("touch tidied"))'], { cwd, stdio: ["ignore", "pipe", "ignore"] });
  await once(running.stdout, "data");
  running.kill("SIGINT");
  assert.deepEqual([await once(running, "exit"), existsSync(join(cwd, "tidied"))], [[130, null], true]);
});
