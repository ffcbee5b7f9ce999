// The native module, and its faults as our errors.

import { existsSync } from "node:fs";
import { join } from "node:path";

import { fromFault } from "./errors";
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
  reader(agent: string, isServing: boolean, isPacked: boolean): Reader;
}

interface Native {
  Codebook: new (text: string) => Codebook;
  Encoder: new (settings: string, codebook?: Codebook) => Encoder;
  Decoder: new (codebook?: Codebook) => Decoder;
  run(job: string, text: string, codebook?: Codebook): string;
  runAside(job: string, text: string, codebook?: Codebook): Promise<string>;
  stop(): Stop;
  memory(settings: string): Connection;
  open(location: string | undefined, settings: string): Promise<Connection>;
}

const platform = `${process.platform}-${process.arch}`;
const file = join(__dirname, `tersely.${platform}.node`);
if (!existsSync(file)) throw new Error(`this package of tersely was not built for ${platform}; run \`npm pack\` in bindings/node on such a machine`);

export const native: Native = require(file);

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
