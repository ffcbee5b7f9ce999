// The files that the Rust tests use.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

export const read = (path) => readFileSync(new URL(`../../../${path}`, import.meta.url), "utf8");

export function cases(path) {
  const found = read(path).trim().split("\n").map((line) => JSON.parse(line));
  assert.ok(found.length > 10);
  return found;
}

export const DEPLOYMENTS = read("examples/deployments.json");
