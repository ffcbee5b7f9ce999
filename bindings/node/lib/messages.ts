// Commands in AIL, and notes in A2AL. The names are those of AIL's own library, so that its programs run on this one.

import { described, type Fault } from "./errors";
import { run } from "./native";
import { toJson, valueIn } from "./values";

export type Dialect = "ail" | "a2al";

export type AILValue = string | number | bigint | boolean | null | AILValue[] | { [key: string]: AILValue };

export type Receiver =
  | { type: "single"; id: string }
  | { type: "broadcast" }
  | { type: "multicast"; ids: string[] }
  | { type: "anycast"; group: string };

/** The JSON form of a message. A note is the command `NOTE`, with its header as the payload. */
export interface AILMessage {
  sender?: string;
  receiver?: Receiver;
  command: string;
  payload?: Record<string, AILValue>;
  body?: string;
  also?: AILMessage[];
}

/** The JSON form of a note. `format` and `facts` are read from the body. */
export interface Note {
  header: Record<string, string>;
  body?: string;
  format?: string;
  facts?: Record<string, AILValue>[];
}

export interface EncodeOptions {
  dialect?: Dialect;
  /** Writes `->` for `→`. */
  ascii?: boolean;
  /** A command in A2AL needs this and a topic. */
  date?: string;
  topic?: string;
}

export interface Problem {
  severity: "error" | "warning" | "advice";
  code: string;
  message: string;
  hint: string;
  line: number | null;
  column: number | null;
}

export interface ValidationResult {
  valid: boolean;
  errors: string[];
}

interface Extended {
  /** The text of the extensions' registrations. */
  extensions?: string;
}

/** As in `texts.map(decode)`, the second argument may be an index. */
const given = <T extends object>(options: T | number | undefined): Partial<T> => (typeof options === "object" ? options : {});

/** Writes a message as AIL and a note as A2AL, or either in `dialect`. */
export function encode(message: AILMessage | Note, options?: EncodeOptions | number): string {
  return run("encode", given(options), toJson(message));
}

/** Reads either dialect. `lenient` recovers a message from a model's reply. */
export function decode(text: string, options?: { lenient?: boolean } | number): AILMessage {
  return valueIn(run("decode", given(options), text));
}

/** Reads A2AL into its header, its body and the facts of that. */
export function decodeNote(text: string, options: { lenient?: boolean } = {}): Note {
  return valueIn(run("decode_note", options, text));
}

/** Every problem of a message, with its code and place. `strict` refuses unknown commands. */
export function check(text: string, options: Extended & { strict?: boolean } = {}): Problem[] {
  const faults: Problem[] = JSON.parse(run("check", options, text));
  return faults.map(({ severity, code, message, hint, line, column }) => ({ severity, code, message, hint, line, column }));
}

/** The words that programs look for in an error. */
const LABELS = new Map([
  ["duplicate-key", "Duplicate payload key"],
  ["empty-multicast", "Multicast receiver list is empty"],
  ["reserved-namespace", "Namespace is reserved"],
  ["self-addressed", "Sender and receiver are the same"],
  ["unknown-command", "Unknown command"],
  ...["wrong-type", "not-allowed", "missing-field", "bad-schema"].map((code) => [code, "Invalid value"] as const),
]);

/** Says whether a message has errors. With no `extensions`, `strictCommands` allows any command that has a namespace. */
export function validate(text: string, options: Extended & { strictCommands?: boolean; customCommands?: Iterable<string> } = {}): ValidationResult {
  const { strictCommands: strict, extensions } = options;
  const custom = new Set(options.customCommands);
  const isAllowed = ({ code, message }: Problem): boolean => {
    const command = /`([^`]+)`/.exec(message)?.[1] ?? "";
    return code === "unknown-command" && (custom.has(command) || (command.includes(".") && extensions === undefined));
  };
  const errors = check(text, { strict, extensions })
    .filter((problem) => problem.severity === "error" && !isAllowed(problem))
    .map((problem) => `${LABELS.get(problem.code) ?? "Syntax error"}: ${described({ kind: "message", ...problem } satisfies Fault)}`);
  return { valid: errors.length === 0, errors };
}

/** A message in plain English. */
export function expand(text: string, options: Extended = {}): string {
  return run("expand", options, text);
}

/** The system prompt that teaches a model a dialect. */
export function prompt(dialect: Dialect, options: Extended = {}): string {
  return run("prompt", { ...options, dialect }, "");
}
