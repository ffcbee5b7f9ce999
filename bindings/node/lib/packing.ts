// Packed notation: values, streams and codebooks. What ends in `Async` works on another thread.

import * as engine from "./native";
import { awaited, guarded, native, run, runAside } from "./native";
import { checkText, toJson, valueIn } from "./values";

export interface PackOptions {
  /** `plain` has bare values and tables only, for small models. */
  level?: "full" | "plain";
  /** Puts first a line that explains the text. */
  legend?: boolean;
  /** `o200k`, `cl100k`, `llama3`, `mistral`, or the path of a tokenizer.json. */
  tokenizer?: string;
  codebook?: Codebook;
}

type Reading = Pick<PackOptions, "codebook">;
type Counting = Pick<PackOptions, "tokenizer">;

/** The templates and names of traffic of one shape. `String(book)` is the text to store, and the constructor reads it. */
export class Codebook {
  /** @internal */
  readonly native: engine.Codebook;

  constructor(text: string) {
    this.native = guarded(() => new native.Codebook(checkText(text)));
  }

  /** Learns from values of real traffic. `maxTokens` bounds the book's prompt. */
  static async learn(samples: Iterable<unknown>, options: Counting & { maxTokens?: number } = {}): Promise<Codebook> {
    return new Codebook(await runAside("learn", options, Array.from(samples, toJson).join("\n")));
  }

  /** What a text that uses the book calls it. */
  get name(): string {
    return this.native.name();
  }

  /** What a model must be told once, to read such texts. */
  get prompt(): string {
    return this.native.prompt();
  }

  toString(): string {
    return this.native.text();
  }
}

/** @internal */
export function nativeOf(codebook: Codebook | undefined): engine.Codebook | undefined {
  if (codebook !== undefined && !(codebook instanceof Codebook)) throw new TypeError("expected a Codebook");
  return codebook?.native;
}

/** Packs objects, arrays, strings, numbers, BigInts, booleans and null, and what has `toJSON`. */
export function pack(value: unknown, options?: PackOptions): string {
  return packJson(toJson(value), options);
}

export async function packAsync(value: unknown, options?: PackOptions): Promise<string> {
  return packJsonAsync(toJson(value), options);
}

/** Packs JSON or JSON Lines, and keeps the order of its keys and the spelling of its numbers. */
export function packJson(json: string, { codebook, ...options }: PackOptions = {}): string {
  return run("pack", options, json, nativeOf(codebook));
}

export async function packJsonAsync(json: string, { codebook, ...options }: PackOptions = {}): Promise<string> {
  return runAside("pack", options, json, nativeOf(codebook));
}

/** The value of a packed text. An integer beyond 2^53 is a BigInt, and JSON Lines gives an array. */
export function unpack<T = unknown>(packed: string, options?: Reading): T {
  return valueIn(unpackJson(packed, options));
}

export async function unpackAsync<T = unknown>(packed: string, options?: Reading): Promise<T> {
  return valueIn(await unpackJsonAsync(packed, options));
}

/** The JSON of a packed text, minified, and else exactly as it was. */
export function unpackJson(packed: string, { codebook, ...options }: Reading = {}): string {
  return run("unpack", options, packed, nativeOf(codebook));
}

export async function unpackJsonAsync(packed: string, { codebook, ...options }: Reading = {}): Promise<string> {
  return runAside("unpack", options, packed, nativeOf(codebook));
}

/** The tokens of a text, counted offline. The first count loads the vocabulary. */
export function count(text: string, options: Counting = {}): number {
  return Number(run("count", options, text));
}

export async function countAsync(text: string, options: Counting = {}): Promise<number> {
  return Number(await runAside("count", options, text));
}

/** Writes each value of changing state as a frame: its changes, where that is cheaper. */
export class StreamEncoder {
  private readonly native: engine.Encoder;
  private last: Promise<unknown> = Promise.resolve();
  private pending = 0;

  constructor({ fullEvery = 20, codebook, ...packing }: PackOptions & { fullEvery?: number } = {}) {
    this.native = guarded(() => new native.Encoder(toJson({ fullEvery, packing }), nativeOf(codebook)));
  }

  /** The next frame. With `full` it stands alone, as for a reader that has just joined. */
  encode(value: unknown, options?: { full?: boolean }): string {
    return this.encodeJson(toJson(value), options);
  }

  encodeJson(json: string, { full = false }: { full?: boolean } = {}): string {
    if (this.pending > 0) throw new Error("this frame would overtake one of encodeAsync; await that first");
    return guarded(() => this.native.encode(checkText(json), full));
  }

  /** Frames are numbered in the order of these calls. */
  async encodeAsync(value: unknown, { full = false }: { full?: boolean } = {}): Promise<string> {
    const json = toJson(value);
    this.pending++;
    const frame = this.last.then(() => awaited(this.native.encodeAside(json, full))).finally(() => this.pending--);
    this.last = frame.catch(() => undefined);
    return frame;
  }
}

export interface Frame<T = unknown> {
  number: number;
  value: T;
  json: string;
  /** Whether it stands alone. */
  full: boolean;
  /** What is missing before it. */
  gap: string | null;
}

/** Reads the frames of a `StreamEncoder`, from any full frame on. It stays usable after an error. */
export class StreamDecoder {
  private readonly native: engine.Decoder;

  constructor({ codebook }: Reading = {}) {
    this.native = new native.Decoder(nativeOf(codebook));
  }

  decode<T = unknown>(text: string): Frame<T> {
    const frame: Omit<Frame, "value"> = JSON.parse(guarded(() => this.native.decode(checkText(text))));
    return { ...frame, value: valueIn(frame.json) };
  }
}
