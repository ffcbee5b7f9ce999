// The native module, and its faults as our errors.

import { fromFault } from "./errors";
import { nativeModule } from "./platform";
import { checkText, toJson } from "./values";

export interface Codebook {
  name(): string;
  prompt(): string;
  text(): string;
}

export interface Encoder {
  encode(json: string, isFull: boolean): string;
  encodeAside(json: string, isFull: boolean): Promise<string>;
}

export interface Decoder {
  decode(frame: string): string;
}

export interface Handed {
  describe(): string;
  reply(mail: string): Promise<string>;
  settle(cause?: string): Promise<void>;
  finish(cause?: string): Promise<void>;
}

export interface Reader {
  next(seconds?: number): Promise<Handed | null>;
  close(): Promise<void>;
}

interface Stop {
  request(): void;
}

export interface Connection {
  call(call: string): Promise<string>;
  callUntil(call: string, stop: Stop): Promise<string | null>;
  close(): Promise<void>;
  reader(agent: string, handlers: number | undefined, isPacked: boolean): Reader;
}

type HeaderPairs = [string, string][];

export interface Exchange {
  shrink(body: Buffer): Promise<string | null>;
  body(): string | null;
  headers(): HeaderPairs;
  prepareRetry(error: Uint8Array): boolean;
  accept(status: number, headers: HeaderPairs): string | null;
  isMetered(): boolean;
  feed(bytes: Uint8Array): void;
  record(): Promise<string | null>;
}

interface Interceptor {
  saving(): string;
  begin(method: string, url: string, headers: HeaderPairs): Exchange | null;
}

export interface Workflow {
  next(): Promise<string>;
  answer(task: string, reply: string): void;
  stop(): void;
}

interface Native {
  Interceptor: new (settings: string) => Interceptor;
  Workflow: new (settings: string, call: string) => Workflow;
  context(settings: string, files: [string, Buffer][]): string;
  unpackFiles(block: string): [string, Buffer][];
  command(words: string[], program: string): number;
  Codebook: new (text: string) => Codebook;
  Encoder: new (settings: string, codebook?: Codebook) => Encoder;
  Decoder: new (codebook?: Codebook) => Decoder;
  run(job: string, text: string, codebook?: Codebook): string;
  runAside(job: string, text: string, codebook?: Codebook): Promise<string>;
  stop(): Stop;
  memory(settings: string): Connection;
  open(location: string | undefined, settings: string): Promise<Connection>;
}

export const native: Native = require(nativeModule());

function translated(error: unknown, source?: string): unknown {
  // Under a test runner's sandbox, the module's errors are of another realm.
  const message = String((error as Error).message);
  return message.startsWith('{"kind":') ? fromFault(JSON.parse(message), source) : error;
}

export function guarded<T>(call: () => T, source?: string): T {
  try {
    return call();
  } catch (error) {
    throw translated(error, source);
  }
}

export async function awaited<T>(call: Promise<T>, source?: string): Promise<T> {
  try {
    return await call;
  } catch (error) {
    throw translated(error, source);
  }
}

/** Types don't reach JavaScript, and an option that is mistyped must not pass for the default. */
export function known<T extends object>(options: T, ...names: string[]): T {
  if (typeof options !== "object" || options === null) throw new TypeError(`expected an object of options, found ${String(options)}`);
  const unknown = Object.keys(options).find((name) => !names.includes(name));
  if (unknown !== undefined) throw new TypeError(`there is no option ${unknown}, only ${names.join(", ")}`);
  return options;
}

/** As in `texts.map(count)`, the options may be an index. */
const called = (job: string, options: object): string => toJson({ [job]: typeof options === "number" ? {} : options });

export function run(job: string, options: object, text: string, codebook?: Codebook): string {
  return guarded(() => native.run(called(job, options), checkText(text), codebook), text);
}

export async function runAside(job: string, options: object, text: string, codebook?: Codebook): Promise<string> {
  return awaited(native.runAside(called(job, options), checkText(text), codebook), text);
}
