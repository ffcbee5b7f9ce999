// The binary under test, which `cargo test` has built, unless TERSELY_BINARY names another.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";

export const TERSELY = process.env.TERSELY_BINARY ?? resolve(import.meta.dirname, "../../target/debug/tersely");

export const installed = (program) => join(import.meta.dirname, "node_modules/.bin", program);

export function unpack(text) {
  assert.match(text, /^# packed JSON/);
  return JSON.parse(execFileSync(TERSELY, ["unpack"], { input: text }));
}

const scratch = realpathSync(mkdtempSync(join(tmpdir(), "tersely-")));
process.on("exit", () => rmSync(scratch, { recursive: true }));

export function project() {
  const folder = mkdtempSync(join(scratch, "project-"));
  writeFileSync(join(folder, "tersely.toml"), "");
  return folder;
}
