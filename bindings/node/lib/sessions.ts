// Context that the agents of one process share, as programs for AIL's own library keep it.

import type { AILValue } from "./messages";

/** It expires once its context has gone unused for `ttl` milliseconds. */
export class Session {
  readonly id: string;
  private readonly ttl: number;
  private readonly values = new Map<string, AILValue>();
  private usedAt = Date.now();

  constructor(id: string, ttl?: number) {
    this.id = id;
    this.ttl = ttl ?? Infinity;
  }

  private use(): Map<string, AILValue> {
    this.usedAt = Date.now();
    return this.values;
  }

  /** A copy. */
  getContext(): Readonly<Record<string, AILValue>> {
    return Object.fromEntries(this.use());
  }

  getContextValue(key: string): AILValue | undefined {
    return this.use().get(key);
  }

  setContext(key: string, value: AILValue): void {
    this.use().set(key, value);
  }

  mergeContext(more: Record<string, AILValue>): void {
    const values = this.use();
    for (const [key, value] of Object.entries(more)) values.set(key, value);
  }

  /** Says whether the key was there. */
  deleteContext(key: string): boolean {
    return this.use().delete(key);
  }

  clearContext(): void {
    this.use().clear();
  }

  isExpired(): boolean {
    return Date.now() > this.usedAt + this.ttl;
  }
}

export class SessionManager {
  private readonly byId = new Map<string, Session>();

  create(id: string, { ttl }: { ttl?: number } = {}): Session {
    if (this.byId.has(id)) throw new Error(`a session ${id} already exists`);
    const session = new Session(id, ttl);
    this.byId.set(id, session);
    return session;
  }

  /** One that has expired is gone. */
  get(id: string): Session | undefined {
    if (this.byId.get(id)?.isExpired()) this.destroy(id);
    return this.byId.get(id);
  }

  getOrCreate(id: string, options?: { ttl?: number }): Session {
    return this.get(id) ?? this.create(id, options);
  }

  /** Says whether it was there. */
  destroy(id: string): boolean {
    return this.byId.delete(id);
  }

  getActiveIds(): string[] {
    return [...this.byId.values()].filter((session) => !session.isExpired()).map((session) => session.id);
  }

  /** Removes those that have expired, and says how many. */
  cleanup(): number {
    return [...this.byId.keys()].filter((id) => this.get(id) === undefined).length;
  }
}
