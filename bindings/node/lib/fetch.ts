// A `fetch` that shrinks requests to models, as the gateway does.

import type { Saving, ShrinkOptions } from "./llm";
import { awaited, type Exchange, guarded, known, native } from "./native";
import { toJson } from "./values";

type Fetch = typeof globalThis.fetch;

export interface FetchOptions extends ShrinkOptions {
  /** What does the sending. The default is the global `fetch`. */
  fetch?: Fetch;
  /** Records each request for `tersely stats`, in the project's ledger or in this file. */
  stats?: boolean | string;
  team?: string;
  /** Sends each request as it came, and only counts what would be saved. */
  measureOnly?: boolean;
  /** About how many MiB remember conversations. The default is 256. */
  cacheSize?: number;
  /** Is called for each request that the provider accepts. */
  onSaving?: (saving: Saving) => void;
}

export type ShrinkingFetch = Fetch & {
  /** The sum over all requests that a provider has accepted. */
  readonly saving: Saving;
};

const OPTIONS = ["fetch", "stats", "team", "measureOnly", "cacheSize", "onSaving", "only", "skip", "level", "tokenizer"];

/** A `fetch` that shrinks the tool results in requests to models. Replies pass as they arrive. */
export function createFetch(options: FetchOptions = {}): ShrinkingFetch {
  // The global is taken now, so that the result may be put in its place.
  const { fetch: send = globalThis.fetch, onSaving, stats, team, measureOnly, cacheSize, ...shrinking } = known(options, ...OPTIONS);
  const interceptor = guarded(() => new native.Interceptor(toJson({ shrinking, stats, team, measureOnly, cacheSize })));
  let hasWarned = false;

  async function record(exchange: Exchange): Promise<void> {
    const problem = await awaited(exchange.record());
    if (problem === null || hasWarned) return;
    hasWarned = true;
    console.warn(`tersely: ${problem}`);
  }

  const shrinkingFetch: Fetch = async (input, init) => {
    const given = typeof input === "object" && "method" in input ? input : undefined;
    const headers = new Headers(init?.headers ?? given?.headers);
    const exchange = interceptor.begin((init?.method ?? given?.method ?? "GET").toUpperCase(), given?.url ?? String(input), [...headers]);
    if (exchange === null) return send(input, withoutTeam(init, headers));

    const original = new Response(init?.body ?? given?.body);
    const body = Buffer.from(await original.arrayBuffer());
    const refusal = await awaited(exchange.shrink(body));
    if (refusal !== null) return new Response(refusal, { status: 400, headers: { "content-type": "application/json" } });

    const response = await sendWithRetry(exchange, () => {
      // `fetch` sets the length itself, and takes a type that the caller left out from the body that it is given.
      const sent = new Headers(exchange.headers());
      sent.delete("content-length");
      const type = original.headers.get("content-type");
      if (type !== null && !sent.has("content-type")) sent.set("content-type", type);
      // `fetch` can send a string or a Blob again after a redirect, and a Buffer only once.
      const unchanged = typeof init?.body === "string" ? init.body : new Blob([body]);
      return send(input, { ...init, headers: sent, body: exchange.body() ?? unchanged });
    });

    // `fetch` has undone the encoding already.
    const replyHeaders = [...response.headers].filter(([name]) => name !== "content-encoding");
    const saving = exchange.accept(response.status, replyHeaders);
    if (saving !== null && onSaving) tell(onSaving, JSON.parse(saving));
    return exchange.isMetered() ? metered(response, exchange, record) : response;
  };
  return Object.defineProperty(shrinkingFetch, "saving", { get: () => JSON.parse(interceptor.saving()) }) as ShrinkingFetch;
}

function withoutTeam(init: RequestInit | undefined, headers: Headers): RequestInit | undefined {
  // AWS's signature covers the headers too.
  if (!headers.has("x-tersely-team") || headers.get("authorization")?.startsWith("AWS4-")) return init;
  headers.delete("x-tersely-team");
  return { ...init, headers };
}

/** Sends once more if Claude refuses earlier thinking because results before it have changed. */
async function sendWithRetry(exchange: Exchange, send: () => Promise<Response>): Promise<Response> {
  const response = await send();
  if (response.status !== 400 || !exchange.prepareRetry(new Uint8Array(await response.clone().arrayBuffer()))) return response;

  // A provider may not know the remedy. Then the client needs the first error.
  const retried = await send();
  const [kept, dropped] = retried.status === 400 ? [response, retried] : [retried, response];
  await dropped.body?.cancel();
  return kept;
}

function tell(onSaving: (saving: Saving) => void, saving: Saving): void {
  try {
    onSaving(saving);
  } catch (error) {
    // An SDK would take it for a network error, and send and pay for the request again.
    console.error("tersely: onSaving failed:", error);
  }
}

/** The same reply, whose usage is read as it passes. It is recorded when it ends, fails or is cancelled. */
async function metered(response: Response, exchange: Exchange, record: (exchange: Exchange) => Promise<void>): Promise<Response> {
  const reader = response.body?.getReader();
  if (reader === undefined) {
    await record(exchange);
    return response;
  }

  const body = new ReadableStream<Uint8Array>({
    async pull(controller) {
      const chunk = await reader.read().catch(async (error: unknown) => {
        await record(exchange);
        throw error;
      });
      if (chunk.done) {
        await record(exchange);
        controller.close();
      } else {
        exchange.feed(chunk.value);
        controller.enqueue(chunk.value);
      }
    },
    async cancel(reason) {
      await Promise.all([record(exchange), reader.cancel(reason)]);
    },
  });
  return Object.defineProperties(new Response(body, response), { url: { value: response.url }, redirected: { value: response.redirected } });
}
