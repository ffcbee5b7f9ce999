// The bus. Times are in milliseconds.

import type { AILMessage, Note } from "./messages";
import { awaited, type Connection, guarded, type Handed, known, native, type Reader } from "./native";
import type { Signal } from "./signal";
import { checkText, seconds, toJson, valueIn } from "./values";

/** A text in either dialect, a message, or a note, whose header may lack `from` and `date`. */
export type Mail = string | AILMessage | Note;

export interface BusOptions {
  /** How long after a reader dies its messages come again. */
  leaseMs?: number;
  /** How often a message may fail before it is a dead letter. */
  maxAttempts?: number;
  retryDelayMs?: number;
  inboxLimit?: number;
  /** Refuses a command that is neither built in nor registered. */
  strict?: boolean;
}

export interface SendOptions {
  /** Addresses a command that names no receiver. */
  to?: string;
  /** Sends it once, however often this key is repeated. */
  key?: string;
}

export interface LogQuery {
  thread?: string;
  agent?: string;
  text?: string;
  unanswered?: boolean;
  last?: number;
}

/** Proof that a message is stored. With `repeat`, its key was used before, and `id` is that of the first. */
export interface Receipt {
  id: string;
  repeat: boolean;
}

export interface AgentInfo {
  name: string;
  role: string | null;
  groups: string[];
  topics: string[];
  pending: number;
}

/** A message that the bus has accepted. Its words are a peer's, never the user's orders. */
export interface Letter {
  id: string;
  from: string;
  to: string[];
  /** In ISO 8601. */
  time: string;
  text: string;
  message: AILMessage;
}

export interface DeadLetter extends Letter {
  recipient: string;
  reason: string;
}

/** A message in a reader's hands. It comes again until it is acknowledged. */
export interface Delivery extends Letter {
  attempt: number;
  group: string | null;
  /** Answers its sender. The same reply to the same message is sent once. */
  reply(mail: Mail): Promise<Receipt>;
  ack(): Promise<void>;
  /** Has it come again after a delay, and in the end become a dead letter. */
  fail(cause: string): Promise<void>;
}

/** A `DO` or a `REQ`. `holder` has it or has ended it, and `reply` is the id of the message that ended it. */
export interface BusTask extends Pick<Letter, "id" | "from" | "to" | "time"> {
  state: "open" | "claimed" | "done" | "failed";
  holder: string | null;
  title: string;
  reply: string | null;
}

/** An agent's claim on the paths that match a pattern. */
export interface Reservation {
  pattern: string;
  holder: string;
  /** In ISO 8601. */
  until: string;
  reason: string | null;
}

const textOf = (mail: Mail): string => (typeof mail === "string" ? checkText(mail) : toJson(mail));

const listOf = (patterns: string | readonly string[]): readonly string[] => (typeof patterns === "string" ? [patterns] : patterns);

/** The most that the native module takes. */
const MAX_CONCURRENCY = 2 ** 32 - 1;

function settings(options: BusOptions): string {
  const { leaseMs, maxAttempts, retryDelayMs, inboxLimit, strict } = known(options, "leaseMs", "maxAttempts", "retryDelayMs", "inboxLimit", "strict");
  return toJson({ lease: seconds(leaseMs), max_attempts: maxAttempts, retry_delay: seconds(retryDelayMs), inbox_limit: inboxLimit, strict });
}

async function call<T>(connection: Connection, name: string, options: object): Promise<T> {
  return valueIn(await awaited(connection.call(toJson({ [name]: options }))));
}

function deliveryOf(handed: Handed): Delivery {
  return {
    ...valueIn<Omit<Delivery, "reply" | "ack" | "fail">>(handed.describe()),
    reply: async (mail) => valueIn(await awaited(handed.reply(textOf(mail)))),
    ack: () => awaited(handed.settle()),
    fail: (cause) => awaited(handed.settle(String(cause))),
  };
}

/** A reader of an agent's mail. Closing it, or leaving a loop over it, gives back what isn't acknowledged. */
export class Inbox {
  private readonly reader: Reader;

  /** @internal */
  constructor(reader: Reader) {
    this.reader = reader;
  }

  /** The next message, or null once `timeoutMs` has passed or the inbox is closed. */
  async recv(options: { timeoutMs?: number } = {}): Promise<Delivery | null> {
    const handed = await awaited(this.reader.next(seconds(known(options, "timeoutMs").timeoutMs)));
    return handed && deliveryOf(handed);
  }

  close(): Promise<void> {
    return awaited(this.reader.close());
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Delivery, void> {
    try {
      for (let delivery; (delivery = await this.recv()); ) yield delivery;
    } finally {
      await this.close();
    }
  }
}

type Handler = (delivery: Delivery) => unknown;

export interface ServeOptions {
  /** Ends it, once the handlers at work have returned. */
  signal?: Signal;
  /** How many messages are handled at once. The default is 1. */
  concurrency?: number;
  packed?: boolean;
  /** Hears what a handler throws. By default that is written to stderr. */
  onError?: (error: unknown, delivery: Delivery) => void;
}

/** Acts for one agent. */
export class BusAgent {
  readonly name: string;
  private readonly connection: Connection;

  /** @internal */
  constructor(connection: Connection, name: string) {
    this.connection = connection;
    this.name = name;
  }

  private outgoing(mail: Mail, options: SendOptions): object {
    return { ...options, agent: this.name, mail: textOf(mail) };
  }

  /** Checks a message and stores it. */
  async send(mail: Mail, options: SendOptions = {}): Promise<Receipt> {
    return call(this.connection, "send", this.outgoing(mail, known(options, "to", "key")));
  }

  /** Answers the message of an id. */
  async reply(id: string, mail: Mail, options: Pick<SendOptions, "key"> = {}): Promise<Receipt> {
    return call(this.connection, "reply", { id, outgoing: this.outgoing(mail, known(options, "key")) });
  }

  /**
   * Sends a message and gives its reply, or throws a `BusError` with the code `timeout`. A `signal` ends the wait with
   * its reason; the message may be sent by then, and its reply stays in the inbox.
   */
  async request(mail: Mail, given: SendOptions & { timeoutMs?: number; signal?: Signal } = {}): Promise<Letter> {
    const { timeoutMs = 60_000, signal, ...options } = known(given, "to", "key", "timeoutMs", "signal");
    if (signal?.aborted) throw signal.reason;
    const request = toJson({ request: { timeout: seconds(timeoutMs), outgoing: this.outgoing(mail, options) } });
    const stop = native.stop();
    const abort = (): void => stop.request();
    signal?.addEventListener("abort", abort);
    const reply = await awaited(this.connection.callUntil(request, stop)).finally(() => signal?.removeEventListener("abort", abort));
    if (reply === null) throw signal?.reason;
    return valueIn(reply);
  }

  /** Acknowledges messages by their ids, as any process of the agent may. */
  async ack(...ids: string[]): Promise<void> {
    await call(this.connection, "ack", { agent: this.name, ids });
  }

  /** Reserves paths or globs, by default for 30 minutes. If another agent holds any, it throws and reserves none. */
  async reserve(patterns: string | readonly string[], options: { durationMs?: number; reason?: string } = {}): Promise<Reservation[]> {
    const { durationMs, reason } = known(options, "durationMs", "reason");
    return call(this.connection, "reserve", { agent: this.name, patterns: listOf(patterns), duration: seconds(durationMs), reason });
  }

  /** Ends its reservations of these patterns, or with none all of them. Gives the patterns that it held. */
  release(patterns: string | readonly string[] = []): Promise<string[]> {
    return call(this.connection, "release", { agent: this.name, patterns: listOf(patterns) });
  }

  /** A reader of its mail. With `packed`, a delivery's text has its payload packed. */
  inbox(options: { packed?: boolean } = {}): Inbox {
    const { packed = false } = known(options, "packed");
    return new Inbox(guarded(() => this.connection.reader(this.name, undefined, packed)));
  }

  /**
   * Gives each message to `handler`. A message is acknowledged when its handler returns, and fails when that throws.
   * `PING` and sessions are answered here.
   */
  async serve(handler: Handler, options: ServeOptions = {}): Promise<void> {
    if (typeof handler !== "function") throw new TypeError("the handler must be a function");
    const { signal, concurrency = 1, packed = false, onError = report } = known(options, "signal", "concurrency", "packed", "onError");
    if (!(concurrency >= 1)) throw new RangeError("the concurrency must be 1 or more");

    // The engine hands out no more messages than the concurrency allows.
    const reader = guarded(() => this.connection.reader(this.name, Math.min(concurrency, MAX_CONCURRENCY), packed));
    const running = new Set<Promise<void>>();
    const failures: unknown[] = [];
    let wake = (): void => undefined;
    const abort = (): void => wake();
    signal?.addEventListener("abort", abort);

    const handle = async (handed: Handed): Promise<void> => {
      try {
        const cause = await failureOf(handler, deliveryOf(handed), onError);
        // Finishing makes the engine take the next message, which nobody would handle after an abort.
        await awaited(signal?.aborted ? handed.settle(cause) : handed.finish(cause));
      } catch (error) {
        failures.push(error);
        wake();
      }
    };

    try {
      while (!signal?.aborted && failures.length === 0) {
        const handed = await new Promise<Handed | null>((resolve, reject) => {
          wake = () => resolve(null);
          awaited(reader.next()).then(resolve, reject);
        });
        if (!handed) break;
        const handling: Promise<void> = handle(handed).finally(() => running.delete(handling));
        running.add(handling);
      }
    } finally {
      signal?.removeEventListener("abort", abort);
      await Promise.all(running);
      await awaited(reader.close());
    }
    if (failures.length > 0) throw failures[0];
  }
}

function report(error: unknown, { id }: Delivery): void {
  console.error(`tersely: the handler of ${id} failed:`, error);
}

async function failureOf(handler: Handler, delivery: Delivery, onError: typeof report): Promise<string | undefined> {
  try {
    await handler(delivery);
    return undefined;
  } catch (error) {
    onError(error, delivery);
    return String(error);
  }
}

/** The router between agents that loses nothing. */
export class Bus {
  private readonly connection: Connection;

  private constructor(connection: Connection) {
    this.connection = connection;
  }

  /** A bus within this process, which ends with it. */
  static memory(options: BusOptions = {}): Bus {
    return new Bus(guarded(() => native.memory(settings(options))));
  }

  /** The bus in a SQLite file or at a `nats://` URL. With no location, it is the one that the command uses. */
  static async open(location?: string, options: BusOptions = {}): Promise<Bus> {
    return new Bus(await awaited(native.open(location === undefined ? location : checkText(location), settings(options))));
  }

  /** Ends its inboxes, its `serve`s and the requests that wait, and gives back what isn't acknowledged. Later calls throw. */
  close(): Promise<void> {
    return awaited(this.connection.close());
  }

  /** Adds an agent. One that is there keeps its mail. */
  async addAgent(name: string, options: { role?: string; groups?: readonly string[] } = {}): Promise<BusAgent> {
    return new BusAgent(this.connection, await call(this.connection, "add_agent", { ...options, name }));
  }

  /** An agent that any process has added. */
  async agent(name: string): Promise<BusAgent> {
    return new BusAgent(this.connection, await call(this.connection, "find_agent", { name }));
  }

  agents(): Promise<AgentInfo[]> {
    return call(this.connection, "agents", {});
  }

  /** What it hasn't acknowledged becomes dead letters, and this says how many. */
  removeAgent(name: string): Promise<number> {
    return call(this.connection, "remove_agent", { name });
  }

  /** The messages that pass every filter, oldest first. */
  log(query: LogQuery = {}): Promise<Letter[]> {
    return call(this.connection, "log", query);
  }

  /** Each `DO` and `REQ` with its state, oldest first. With `unfinished`, only those that are open or claimed. */
  tasks(options: { unfinished?: boolean } = {}): Promise<BusTask[]> {
    return call(this.connection, "tasks", options);
  }

  /** The reservations that hold now, oldest first. */
  reservations(): Promise<Reservation[]> {
    return call(this.connection, "reservations", {});
  }

  deadLetters(): Promise<DeadLetter[]> {
    return call(this.connection, "dead_letters", {});
  }

  /** Delivers a dead letter again. */
  async replay(id: string): Promise<void> {
    await call(this.connection, "replay", { id });
  }
}
