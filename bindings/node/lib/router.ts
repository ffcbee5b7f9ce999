// The runtime that programs for AIL's own library expect: a send calls the receivers' handlers before it returns.
// It stores nothing, and mail for an unknown name is only logged. `Bus` is the one that loses nothing.

import { type AILMessage, decode, encode } from "./messages";

export type MessageHandler = (message: AILMessage, raw: string) => void;

export interface AgentOptions {
  id: string;
  onMessage?: MessageHandler;
}

export interface RouterLogEntry {
  from: string;
  to: string | string[];
  raw: string;
  message: AILMessage;
  timestamp: number;
}

interface AgentLogEntry {
  direction: "in" | "out";
  raw: string;
  message: AILMessage;
}

const routers = new WeakMap<Agent, Router>();

/** An agent of a `Router`. */
export class Agent {
  readonly id: string;
  private listener: MessageHandler | undefined;
  private entries: AgentLogEntry[] = [];

  constructor({ id, onMessage }: AgentOptions) {
    this.id = id;
    this.listener = onMessage;
  }

  /** Sets its one handler. */
  onMessage(handler: MessageHandler): void {
    this.listener = handler;
  }

  receive(raw: string, message: AILMessage): void {
    this.entries.push({ direction: "in", raw, message });
    this.listener?.(message, raw);
  }

  send(content: Omit<AILMessage, "sender">): void {
    const message = { sender: this.id, ...content };
    this.dispatch(encode(message), message);
  }

  sendRaw(raw: string): void {
    this.dispatch(raw, decode(raw));
  }

  private dispatch(raw: string, message: AILMessage): void {
    const router = routers.get(this);
    if (!router) throw new Error(`the agent ${this.id} is not registered with a router; call router.register(agent) first`);
    this.entries.push({ direction: "out", raw, message });
    router.route(raw, message, this.id);
  }

  getLog(): readonly AgentLogEntry[] {
    return this.entries;
  }

  clearLog(): void {
    this.entries = [];
  }
}

/** Routes between the agents of one process, at once. */
export class Router {
  private readonly members = new Map<string, Agent>();
  /** Each group's members, with the one whose turn it is first. */
  private readonly rotas = new Map<string, string[]>();
  private entries: RouterLogEntry[] = [];

  register(agent: Agent): void {
    if (this.members.has(agent.id)) throw new Error(`an agent ${agent.id} is already registered`);
    this.members.set(agent.id, agent);
    routers.set(agent, this);
  }

  unregister(id: string): void {
    this.members.delete(id);
    for (const [group, rota] of this.rotas) this.rotas.set(group, rota.filter((member) => member !== id));
  }

  /** A message to `<name>` goes to these in turn. */
  createGroup(name: string, ids: readonly string[]): void {
    this.rotas.set(name, Array.from(ids));
  }

  getAgent(id: string): Agent | undefined {
    return this.members.get(id);
  }

  getAgentIds(): string[] {
    return [...this.members.keys()];
  }

  /** Routes a text, for `senderId` or the sender that it names. */
  send(raw: string, senderId?: string): void {
    const message = decode(raw);
    this.route(raw, message, senderId ?? message.sender ?? "unknown");
  }

  route(raw: string, message: AILMessage, from: string): void {
    const { to, ids } = this.recipients(message, from);
    const record = (): void => void this.entries.push({ from, to, raw, message, timestamp: Date.now() });
    // Programs count on a message for several being logged after the replies to it.
    if (!Array.isArray(to)) record();
    for (const id of ids) this.members.get(id)?.receive(raw, message);
    if (Array.isArray(to)) record();
  }

  /** What the log calls them, and who they are. */
  private recipients({ receiver }: AILMessage, from: string): { to: string | string[]; ids: string[] } {
    const several = (ids: string[]) => ({ to: ids, ids });
    switch (receiver?.type) {
      case "single":
        return { to: receiver.id, ids: [receiver.id] };
      case "broadcast":
        return several(this.getAgentIds().filter((id) => id !== from));
      case "multicast":
        return several(receiver.ids.filter((id) => this.members.has(id)));
      case "anycast": {
        const [next, ...later] = this.rotas.get(receiver.group) ?? [];
        if (next === undefined) return { to: `<${receiver.group}>(empty)`, ids: [] };
        this.rotas.set(receiver.group, [...later, next]);
        return { to: next, ids: [next] };
      }
      default:
        return { to: "(none)", ids: [] };
    }
  }

  getLog(): readonly RouterLogEntry[] {
    return this.entries;
  }

  clearLog(): void {
    this.entries = [];
  }
}
