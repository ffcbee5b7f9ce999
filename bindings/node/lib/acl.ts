// Runs ACL workflows, with a function as the agent.

import { resolve } from "node:path";

import { awaited, guarded, known, native, type Workflow } from "./native";
import type { Signal } from "./signal";
import { seconds, toJson, valueIn } from "./values";

/** A step that needs judgement. */
export interface Task {
  id: string;
  /** The function that it comes from, such as `fix`, or `step` or `condition`. */
  kind: string;
  prompt: string;
  readOnly: boolean;
  /** What the agent asks a person, if the run waits for that. */
  question?: string;
}

/** How a task went. */
export class Answer {
  private constructor(
    readonly kind: "ok" | "failed" | "question",
    readonly text: string,
  ) {}

  /** It was done, and the text is the step's result. */
  static ok(text = ""): Answer {
    return new Answer("ok", text);
  }

  /** It was not done, and the text says why. */
  static failed(text = ""): Answer {
    return new Answer("failed", text);
  }

  /** A person must answer this first. The run waits for `answerQuestion`. */
  static question(text: string): Answer {
    return new Answer("question", text);
  }
}

/** How a run ended. One that is `waiting` has the `tasks` to resume it with. */
export interface Outcome {
  status: "done" | "failed" | "alerted" | "waiting" | "interrupted";
  output: string;
  reason?: string;
  tasks: Task[];
}

export interface WaitingRun {
  id: string;
  program: string;
  tasks: string[];
  /** In ISO 8601. */
  since: string;
}

/**
 * Does a task. It returns a model's words, an `Answer`, a boolean, or data whose fields the workflow can read.
 * If it throws, the task fails. `signal` aborts once the run no longer needs the answer.
 */
export type AgentFunction = (task: Task, options: { signal: AbortSignal }) => unknown;

export interface RunnerOptions {
  /** A folder of the project. The default is the current one. */
  folder?: string;
  /** With none, a run stops at a task with the status `waiting`. */
  agent?: AgentFunction;
  session?: string;
  /** How long one command may take. The default is 30 minutes. */
  timeoutMs?: number;
  /** With `false`, a program can't use `exec` or define methods. */
  allowExec?: boolean;
}

export interface RunOptions {
  /** Stops the run, which ends as `interrupted` after its `finally` steps. */
  signal?: Signal;
}

type ShownTask = Omit<Task, "readOnly"> & { read_only: boolean };
type Event = { task: ShownTask } | { abandoned: string } | { end: unknown };

const taskOf = ({ read_only, ...task }: ShownTask): Task => ({ ...task, readOnly: read_only });

/** What an agent returned, for the engine. */
function replyOf(result: unknown): object {
  if (result instanceof Answer) return { [result.kind]: result.text };
  if (typeof result === "string") return { words: result };
  if (result === undefined || result === null || result === true) return { ok: "" };
  return result === false ? { failed: "" } : { data: toJson(result) };
}

/** Runs ACL in one project. */
export class Runner {
  private readonly settings: string;
  private readonly agent: AgentFunction | undefined;

  constructor(options: RunnerOptions = {}) {
    const { folder = ".", agent, session, timeoutMs, allowExec = true } = known(options, "folder", "agent", "session", "timeoutMs", "allowExec");
    if (agent !== undefined && typeof agent !== "function") throw new TypeError("the agent must be a function");
    this.agent = agent;
    this.settings = toJson({ folder: resolve(folder), session, timeout: seconds(timeoutMs), allow_exec: allowExec, has_agent: agent !== undefined });
  }

  /** Runs a program. The tasks of concurrent branches run concurrently. */
  run(program: string, options?: RunOptions): Promise<Outcome> {
    return this.outcome({ run: { program } }, options);
  }

  /** Goes on with the run that waits for the task of this id. Any process in the project may do that. */
  async resume(task: string, answer: Answer, options?: RunOptions): Promise<Outcome> {
    if (!(answer instanceof Answer)) throw new TypeError("expected Answer.ok(text) or Answer.failed(text)");
    return this.outcome({ resume: { task, answer: replyOf(answer) } }, options);
  }

  /** Answers the question that a run waits on, and gives the task to the agent again. */
  answerQuestion(task: string, reply: string, options?: RunOptions): Promise<Outcome> {
    return this.outcome({ answer_question: { task, reply } }, options);
  }

  /** Ends a waiting run, by its id or a task's. Its `finally` steps still run. */
  cancel(id: string): Promise<Outcome> {
    return this.outcome({ cancel: { id } });
  }

  /** What a program would do, with each command. Nothing runs. */
  plan(program: string): Promise<string> {
    return this.call({ plan: { program } });
  }

  /** The runs that wait, the oldest first. */
  waiting(): Promise<WaitingRun[]> {
    return this.call({ waiting: {} });
  }

  private async outcome(call: object, options?: RunOptions): Promise<Outcome> {
    const { tasks, ...outcome } = await this.call<Omit<Outcome, "tasks"> & { tasks: ShownTask[] }>(call, options);
    return { ...outcome, tasks: tasks.map(taskOf) };
  }

  private async call<T>(call: object, options: RunOptions = {}): Promise<T> {
    const { signal } = known(options, "signal");
    if (signal?.aborted) throw signal.reason;
    const workflow = guarded(() => new native.Workflow(this.settings, toJson(call)));
    const stop = (): void => workflow.stop();
    signal?.addEventListener("abort", stop);

    const working = new Map<string, AbortController>();
    try {
      for (;;) {
        const event = valueIn<Event>(await awaited(workflow.next()));
        if ("end" in event) return event.end as T;
        if ("abandoned" in event) {
          working.get(event.abandoned)?.abort();
        } else {
          const controller = new AbortController();
          working.set(event.task.id, controller);
          void this.perform(workflow, taskOf(event.task), controller.signal);
        }
      }
    } finally {
      signal?.removeEventListener("abort", stop);
    }
  }

  private async perform(workflow: Workflow, task: Task, signal: AbortSignal): Promise<void> {
    try {
      workflow.answer(task.id, toJson(replyOf(await this.agent?.(task, { signal }))));
    } catch (error) {
      if (!signal.aborted) console.error(`tersely: the agent failed on the task ${task.id}:`, error);
      workflow.answer(task.id, toJson({ failed: String(error).toWellFormed() }));
    }
  }
}
