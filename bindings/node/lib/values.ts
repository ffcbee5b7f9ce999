// Between JavaScript's values and JSON text. `JSON` alone rounds large integers, and drops what it can't hold.

import { randomUUID } from "node:crypto";
import { types } from "node:util";

import { fromFault } from "./errors";

/** That of the engine. */
const MOST_DEPTH = 512;
/** A deeper value may hold itself, which the inspector finds out. */
const MOST_PLAIN_DEPTH = 64;
const NOT_UNICODE = ["a string has a lone surrogate, which is not Unicode", "call toWellFormed() on it"] as const;

/** The native module would put U+FFFD in place of a lone surrogate. */
export function checkText(text: string): string {
  if (typeof text !== "string") throw new TypeError(`expected a string, found ${text === null ? "null" : typeof text}`);
  if (text.isWellFormed()) return text;
  const lines = text.slice(0, text.search(/\p{Surrogate}/u)).split("\n");
  const place = { line: lines.length, column: [...(lines.at(-1) ?? "")].length + 1 };
  throw fromFault({ kind: "input", code: "encoding", message: NOT_UNICODE[0], hint: NOT_UNICODE[1], ...place });
}

/** Finds what JSON can't hold, and whether `JSON.stringify` would write the rest exactly. */
class Inspector {
  isPlain = true;
  readonly #open: object[] = [];
  readonly #steps: (string | number)[] = [];

  #refuse(message: string, hint: string): never {
    const path = this.#steps.map((step) => `/${String(step).replaceAll("~", "~0").replaceAll("/", "~1")}`).join("");
    throw fromFault({ kind: "input", code: "value", message, hint, path });
  }

  inspect(value: unknown): void {
    switch (typeof value) {
      case "string":
        return value.isWellFormed() ? undefined : this.#refuse(...NOT_UNICODE);
      case "number":
        if (!Number.isFinite(value)) this.#refuse(`JSON can't hold ${value}`, "use null or a string");
        this.isPlain &&= spelledNumber(value) === undefined;
        return;
      case "bigint":
        this.isPlain = false;
        return;
      case "boolean":
        return;
      case "object":
        return value === null ? undefined : this.#nested(value);
      default:
        this.#refuse(`JSON can't hold ${value === undefined ? value : `a ${typeof value}`}`, "use null, or leave it out");
    }
  }

  #nested(whole: object): void {
    if (this.#open.includes(whole)) this.#refuse("the value holds itself", "break the cycle");
    if (this.#open.length === MOST_DEPTH) this.#refuse(`the value nests deeper than the limit of ${MOST_DEPTH}`, "flatten it");
    this.#open.push(whole);
    if (Array.isArray(whole)) {
      for (let place = 0; place < whole.length; place++) this.#member(place, whole[place]);
    } else if (hasJsonForm(whole) && !ArrayBuffer.isView(whole)) {
      if (types.isDate(whole) && Number.isNaN(whole.getTime())) this.#refuse("JSON can't hold an invalid Date", "use null");
      this.inspect(whole.toJSON());
    } else {
      this.#fields(whole as Record<string, unknown>);
    }
    this.#open.pop();
  }

  #fields(whole: Record<string, unknown>): void {
    const kind = Object.prototype.toString.call(whole);
    if (kind !== "[object Object]") this.#refuse(`JSON can't hold a value of the type ${kind.slice(8, -1)}`, "turn it into an object, an array or a string first");
    for (const key of Object.keys(whole)) {
      this.inspect(key);
      // An optional field that is undefined is absent.
      if (whole[key] !== undefined) this.#member(key, whole[key]);
    }
  }

  #member(step: string | number, value: unknown): void {
    this.#steps.push(step);
    this.inspect(value);
    this.#steps.pop();
  }
}

function hasJsonForm(value: object): value is { toJSON(): unknown } {
  return typeof (value as { toJSON?: unknown }).toJSON === "function";
}

/** A number that must be spelled in another way than usual: in digits alone, a large one would come back as a BigInt. */
function spelledNumber(value: number): string | undefined {
  if (Object.is(value, -0)) return "-0";
  return Math.abs(value) > Number.MAX_SAFE_INTEGER ? value.toExponential() : undefined;
}

function written(value: unknown): string {
  if (typeof value === "bigint") return String(value);
  if (typeof value === "number") return spelledNumber(value) ?? String(value);
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map(written).join(",")}]`;
  if (hasJsonForm(value)) return written(value.toJSON());
  const fields = Object.entries(value).filter(([, item]) => item !== undefined);
  return `{${fields.map(([key, item]) => `${JSON.stringify(key)}:${written(item)}`).join(",")}}`;
}

/** Whether a value has only what `JSON.parse` could have made, and `JSON.stringify` writes exactly. */
function isPlainData(value: unknown, depth: number): boolean {
  if (typeof value === "string" || typeof value === "boolean" || value === null) return true;
  if (typeof value === "number") return Math.abs(value) <= Number.MAX_SAFE_INTEGER && !Object.is(value, -0);
  if (typeof value !== "object" || depth === MOST_PLAIN_DEPTH || hasJsonForm(value)) return false;

  if (Array.isArray(value)) {
    for (let place = 0; place < value.length; place++) if (!isPlainData(value[place], depth + 1)) return false;
    return true;
  }
  if (Object.getPrototypeOf(value) !== Object.prototype) return false;
  for (const key in value) if (!isPlainData((value as Record<string, unknown>)[key], depth + 1)) return false;
  return true;
}

export function toJson(value: unknown): string {
  // Most values need no inspector, which keeps a path for its errors and so is slow.
  if (isPlainData(value, 0)) {
    const json = JSON.stringify(value);
    const mayHaveLoneSurrogate = json.includes("\\ud");
    if (!mayHaveLoneSurrogate) return json;
  }

  const inspector = new Inspector();
  inspector.inspect(value);
  return inspector.isPlain ? JSON.stringify(value) : written(value);
}

const MAY_BE_LARGE = /(?:^|[:,[])-?\d(?:\d{15}|[\d.]*[eE]\+?\d{3})/;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** The value of minified JSON. JSON Lines gives an array, and an integer beyond 2^53 a BigInt. */
export function valueIn<T>(text: string): T {
  const json = text.includes("\n") ? `[${text.replaceAll("\n", ",")}]` : text;
  if (!MAY_BE_LARGE.test(json)) return JSON.parse(json);
  const mark = randomUUID();
  const marked = json.replace(STRING_OR_NUMBER, (token) => {
    if (token.startsWith('"') || Math.abs(Number(token)) <= Number.MAX_SAFE_INTEGER) return token;
    if (/^-?\d+$/.test(token)) return `"${mark}${token}"`;
    if (Number.isFinite(Number(token))) return token;
    throw fromFault({ kind: "input", code: "value", message: `JavaScript can't hold ${token.slice(0, 40)}`, hint: "take it as JSON text" });
  });
  return JSON.parse(marked, (_, value) => (typeof value === "string" && value.startsWith(mark) ? BigInt(value.slice(mark.length)) : value));
}

/** A time for the engine, which counts in seconds. */
export function seconds(ms: number | undefined): number | undefined {
  return ms === undefined ? ms : Math.min(ms, Number.MAX_SAFE_INTEGER) / 1000;
}
