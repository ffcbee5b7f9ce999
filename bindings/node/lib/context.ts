// Blocks of context.

import { readFileSync } from "node:fs";
import { basename, isAbsolute, relative, sep } from "node:path";

import { guarded, native } from "./native";
import type { PackOptions } from "./packing";
import { checkText, toJson } from "./values";

/**
 * One block of context, from the paths of files or from an object of names and contents.
 *
 * A name's extension says what a text holds. A content that is neither text nor bytes is written as JSON, and `.json`
 * is added to a name that lacks it. Adding a file at the end leaves the earlier text as it was.
 */
export function context(files: readonly string[] | Record<string, unknown>, options: Omit<PackOptions, "codebook"> = {}): string {
  if (typeof files !== "object" || files === null || files instanceof Map) throw new TypeError("expected an array of paths, or an object of names and contents");
  const named = Array.isArray(files) ? files.map(namedFile) : Object.entries(files).map(namedContent);
  return guarded(() => native.context(toJson(options), named));
}

/** Its name is its path from the current folder, or for a file outside that its name alone. */
function namedFile(path: string): [string, Buffer] {
  const parts = relative(".", path).split(sep);
  const isOutside = parts[0] === ".." || isAbsolute(parts.join(sep));
  return [isOutside ? basename(path) : parts.join("/"), readFileSync(path)];
}

function namedContent([name, content]: [string, unknown]): [string, Buffer] {
  if (content instanceof Uint8Array) return [name, Buffer.from(content)];
  if (typeof content === "string") return [name, Buffer.from(checkText(content))];
  return [name.endsWith(".json") ? name : `${name}.json`, Buffer.from(toJson(content))];
}

/** The files of a block of context, by their names. */
export function unpackFiles(block: string): Record<string, Uint8Array> {
  return Object.fromEntries(guarded(() => native.unpackFiles(checkText(block)), block));
}
