/** The language layer for LLM agents: the same data in the fewest tokens, with nothing lost. */

export { Answer, Runner } from "./acl";
export type { AgentFunction, Outcome, RunnerOptions, RunOptions, Task, WaitingRun } from "./acl";
export { Bus } from "./bus";
export type { AgentInfo, BusAgent, BusOptions, BusTask, DeadLetter, Delivery, Inbox, Letter, LogQuery, Mail, Receipt, Reservation, SendOptions, ServeOptions } from "./bus";
export { context, unpackFiles } from "./context";
export { AILError, BusError, LexerError, ParseError, TerselyError, ValidationError } from "./errors";
export { createFetch } from "./fetch";
export type { FetchOptions, ShrinkingFetch } from "./fetch";
export { restore, rewrite, shrink, shrinkAsync, shrinkWithSaving, Tools } from "./llm";
export type { RewriteOptions, Rewritten, Saving, ShrinkOptions } from "./llm";
export { check, decode, decodeNote, encode, expand, prompt, validate } from "./messages";
export type { AILMessage, AILValue, Dialect, EncodeOptions, Note, Problem, Receiver, ValidationResult } from "./messages";
export {
  Codebook,
  count,
  countAsync,
  pack,
  packAsync,
  packJson,
  packJsonAsync,
  StreamDecoder,
  StreamEncoder,
  unpack,
  unpackAsync,
  unpackJson,
  unpackJsonAsync,
} from "./packing";
export type { Frame, PackOptions } from "./packing";
export { Agent, Router } from "./router";
export type { AgentOptions, MessageHandler, RouterLogEntry } from "./router";
export { Session, SessionManager } from "./sessions";
