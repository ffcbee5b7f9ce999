"""Runs ACL workflows, with a function as the agent."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal

from . import _native
from ._engine import spelled, time_in, value_in
from ._errors import logger
from ._waiting import awaited, called

if TYPE_CHECKING:
    import asyncio


@dataclass(frozen=True, kw_only=True)
class Task:
    """A step that needs judgement. `kind` is the function that it comes from, such as `fix`, or `step` or `condition`."""

    id: str
    kind: str
    prompt: str
    read_only: bool
    question: str | None = None
    """What the agent asks a person, if the run waits for that."""
    member: str | None = None


@dataclass(frozen=True)
class Answer:
    """How a task went."""

    kind: Literal["ok", "failed", "question"]
    text: str = ""

    @classmethod
    def ok(cls, text: str = "") -> Answer:
        """It was done, and the text is the step's result."""
        return cls("ok", text)

    @classmethod
    def failed(cls, text: str = "") -> Answer:
        """It was not done, and the text says why."""
        return cls("failed", text)

    @classmethod
    def question(cls, text: str) -> Answer:
        """A person must answer this first. The run waits for `Runner.answer_question`."""
        return cls("question", text)


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """How a run ended. It is true if the run is `done`. One that is `waiting` has the `tasks` to resume it with."""

    status: Literal["done", "failed", "alerted", "waiting", "interrupted"]
    output: str
    tasks: list[Task]
    reason: str | None = None

    def __bool__(self) -> bool:
        return self.status == "done"


@dataclass(frozen=True, kw_only=True)
class WaitingRun:
    id: str
    program: str
    tasks: list[str]
    since: datetime


class Runner:
    """Runs ACL in the project that `folder` is in.

    `agent` is called with each `Task`. It returns a model's words, an `Answer`, a bool, or data whose fields the
    workflow can read. If it raises, the task fails. With no agent, a run stops at a task with the status `waiting`.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str] = ".",
        *,
        agent: Callable[[Task], object] | None = None,
        session: str | None = None,
        timeout: float | None = None,
        allow_exec: bool = True,
    ) -> None:
        if agent is not None and not callable(agent):
            raise TypeError("the agent must be a function")
        self._agent = agent
        self._settings = spelled(
            {
                "folder": os.path.abspath(folder),
                "session": session,
                "timeout": timeout,
                "allow_exec": allow_exec,
                "has_agent": agent is not None,
            }
        )

    def run(self, program: str) -> Outcome:
        """Runs a program, and calls the agent on this thread, one task at a time."""
        return _outcome(self._call("run", program=program))

    async def run_async(self, program: str) -> Outcome:
        """Runs a program. The agent may be async, and the tasks of concurrent branches run concurrently."""
        return _outcome(await self._call_async("run", program=program))

    def resume(self, task: str, answer: Answer) -> Outcome:
        """Goes on with the run that waits for the task of this id. Any process in the project may do that."""
        return _outcome(self._call("resume", task=task, answer=_stated(answer)))

    async def resume_async(self, task: str, answer: Answer) -> Outcome:
        return _outcome(await self._call_async("resume", task=task, answer=_stated(answer)))

    def answer_question(self, task: str, reply: str) -> Outcome:
        """Answers the question that a run waits on, and gives the task to the agent again."""
        return _outcome(self._call("answer_question", task=task, reply=reply))

    async def answer_question_async(self, task: str, reply: str) -> Outcome:
        return _outcome(await self._call_async("answer_question", task=task, reply=reply))

    def cancel(self, id: str) -> Outcome:
        """Ends a waiting run, by its id or a task's. Its `finally` steps still run."""
        return _outcome(self._call("cancel", id=id))

    async def cancel_async(self, id: str) -> Outcome:
        return _outcome(await self._call_async("cancel", id=id))

    def plan(self, program: str) -> str:
        """What a program would do, with each command. Nothing runs."""
        return str(self._call("plan", program=program))

    def waiting(self) -> list[WaitingRun]:
        """The runs that wait, the oldest first."""
        return [WaitingRun(**{**run, "since": time_in(run["since"])}) for run in self._call("waiting")]

    def _start(self, call: str, options: dict[str, Any]) -> _native.Workflow:
        return _native.Workflow(self._settings, spelled({call: options}))

    def _call(self, call: str, /, **options: Any) -> Any:
        if inspect.iscoroutinefunction(self._agent) and call not in ("plan", "waiting"):
            raise TypeError(f"the agent is async, so call {call}_async")
        workflow = self._start(call, options)
        try:
            return self._drive(workflow)
        except (KeyboardInterrupt, SystemExit):
            # Commands must end and `finally` steps must run before the program goes on.
            workflow.stop()
            self._drive(workflow)
            raise

    def _drive(self, workflow: _native.Workflow) -> Any:
        while "end" not in (event := value_in(workflow.next_blocking())):
            if "task" in event and self._agent is not None:
                task = Task(**event["task"])
                try:
                    reply = _reply(self._agent(task))
                except Exception as error:  # noqa: BLE001, as the workflow handles a failed task
                    reply = _failure(task, error)
                workflow.answer(task.id, reply)
        return event["end"]

    async def _call_async(self, call: str, /, **options: Any) -> Any:
        import asyncio

        workflow = self._start(call, options)
        working: dict[str, asyncio.Task[None]] = {}
        try:
            return await self._drive_async(workflow, working)
        except asyncio.CancelledError:
            workflow.stop()
            await self._drive_async(workflow, working)
            raise
        finally:
            for work in working.values():
                work.cancel()
            await asyncio.gather(*working.values(), return_exceptions=True)

    async def _drive_async(self, workflow: _native.Workflow, working: dict[str, asyncio.Task[None]]) -> Any:
        import asyncio

        while "end" not in (event := value_in(await awaited(workflow.next()))):
            if "task" in event:
                task = Task(**event["task"])
                working[task.id] = asyncio.create_task(self._perform(workflow, task))
            elif event["abandoned"] in working:
                working[event["abandoned"]].cancel()
        return event["end"]

    async def _perform(self, workflow: _native.Workflow, task: Task) -> None:
        assert self._agent is not None
        reply = spelled({"failed": "the agent was cancelled"})
        try:
            reply = _reply(await called(self._agent, task))
        except Exception as error:  # noqa: BLE001, as the workflow handles a failed task
            reply = _failure(task, error)
        finally:
            workflow.answer(task.id, reply)


def _outcome(shown: dict[str, Any]) -> Outcome:
    return Outcome(**{**shown, "tasks": [Task(**task) for task in shown["tasks"]]})


def _stated(answer: Answer) -> dict[str, str]:
    if not isinstance(answer, Answer):
        raise TypeError("expected Answer.ok(text) or Answer.failed(text)")
    return {answer.kind: answer.text}


def _reply(result: object) -> str:
    """What an agent returned, for the engine."""
    if isinstance(result, Answer):
        return spelled(_stated(result))
    if isinstance(result, str):
        return spelled({"words": result})
    if result is None or result is True:
        return spelled({"ok": ""})
    if result is False:
        return spelled({"failed": ""})
    return spelled({"data": _native.to_json(result)})


def _failure(task: Task, error: Exception) -> str:
    logger().error("the agent failed on the task %s", task.id, exc_info=error)
    return spelled({"failed": repr(error).encode(errors="replace").decode()})
