// For backends that call model APIs: smaller requests, and tools by which a model sends messages.

import type { AILMessage } from "./messages";
import { run, runAside } from "./native";
import { type Codebook, nativeOf, type PackOptions } from "./packing";
import { toJson, valueIn } from "./values";

export interface ShrinkOptions extends Pick<PackOptions, "level" | "tokenizer"> {
  /** The tools whose results alone are packed. `*` stands for any text. */
  only?: readonly string[];
  skip?: readonly string[];
}

/** JSON text stays text, and an object comes back as one. */
type Like<T> = T extends string ? string : T;

const textOf = (value: string | object): string => (typeof value === "string" ? value : toJson(value));

const like = <T>(request: T, json: string): Like<T> => (typeof request === "string" ? json : valueIn(json)) as Like<T>;

/**
 * A copy of a request to OpenAI, Anthropic, Gemini or Bedrock, with its tool results in fewer tokens.
 * A longer conversation begins with the same bytes, so a prompt cache holds.
 */
export function shrink<T extends string | object>(request: T, options: ShrinkOptions = {}): Like<T> {
  return like(request, run("shrink", options, textOf(request)));
}

/** The same, on another thread. */
export async function shrinkAsync<T extends string | object>(request: T, options: ShrinkOptions = {}): Promise<Like<T>> {
  return like(request, await runAside("shrink", options, textOf(request)));
}

/** The tokens of some tool results, `before` and `after` they were rewritten. `after` includes marks and legends. */
export interface Saving {
  results: number;
  before: number;
  after: number;
  saved: number;
}

/** One tool result as a model should get it, and what that saves. */
export interface Rewritten {
  text: string;
  saving: Saving;
}

export interface RewriteOptions extends Pick<PackOptions, "level" | "tokenizer"> {
  /** Give the call if its result may be a file's text, which then keeps its shape. */
  tool?: string;
  arguments?: string | object;
}

/** Like `shrink`, and also counts the tokens of the results. */
export function shrinkWithSaving<T extends string | object>(request: T, options: ShrinkOptions = {}): { request: Like<T>; saving: Saving } {
  const { text, saving }: Rewritten = JSON.parse(run("shrink_with_saving", options, textOf(request)));
  return { request: like(request, text), saving };
}

/** Rewrites one tool result, a text or any value that `pack` takes, into a text that stands alone. */
export function rewrite(result: unknown, options: RewriteOptions = {}): Rewritten {
  const given = options.arguments === undefined ? undefined : textOf(options.arguments);
  return JSON.parse(run("rewrite", { ...options, arguments: given }, typeof result === "string" ? result : toJson(result)));
}

/** A copy of a shrunk request, with its results as they were, but for the layout of data, padding and colour. */
export function restore<T extends string | object>(request: T, options: Pick<ShrinkOptions, "only" | "skip"> = {}): Like<T> {
  return like(request, run("restore", options, textOf(request)));
}

/** Tools for notes, commands, extensions and a codebook's templates, so that a model never writes our syntax. */
export class Tools {
  private readonly extensions: string | undefined;
  private readonly codebook: Codebook | undefined;

  constructor({ extensions, codebook }: { extensions?: string; codebook?: Codebook } = {}) {
    this.extensions = extensions;
    this.codebook = codebook;
  }

  /** The list for a request's `tools`. It fits the type that the provider's own client has for a tool. */
  definitions<T = any>(provider: "openai" | "openai-responses" | "anthropic"): T[] {
    return valueIn(run("definitions", { provider, extensions: this.extensions }, "", nativeOf(this.codebook)));
  }

  /** The checked message that a call stands for. If it throws, give the model the error's text as the call's result. */
  message(sender: string, tool: string, input: unknown): AILMessage {
    const json = typeof input === "string" ? input : toJson(input);
    return valueIn(run("call", { sender, tool, extensions: this.extensions }, json, nativeOf(this.codebook)));
  }
}
