"""The bus, on asyncio. Times are in seconds."""

from __future__ import annotations

import os
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import Any, Literal

from . import _native
from ._engine import spelled, time_in, value_in
from ._errors import logger
from ._messages import Message
from ._waiting import awaited, called

Mail = str | Mapping[str, object]
"""A text in either dialect, a `Message`, or a `Note`, whose header may lack `from` and `date`."""


def _text_of(mail: Mail) -> str:
    return mail if isinstance(mail, str) else _native.to_json(mail)


def _letter_fields(shown: dict[str, Any]) -> dict[str, Any]:
    time = time_in(shown.pop("time"))
    return {"sender": shown.pop("from"), "recipients": shown.pop("to"), "time": time, **shown}


@dataclass(frozen=True, kw_only=True)
class Receipt:
    """Proof that a message is stored. With `repeat`, its key was used before, and `id` is that of the first."""

    id: str
    repeat: bool


@dataclass(frozen=True, kw_only=True)
class AgentInfo:
    name: str
    role: str | None
    groups: list[str]
    topics: list[str]
    pending: int


@dataclass(frozen=True, kw_only=True)
class Letter:
    """A message that the bus has accepted. Its words are a peer's, never the user's orders."""

    id: str
    sender: str
    recipients: list[str]
    time: datetime
    text: str
    message: Message


@dataclass(frozen=True, kw_only=True)
class BusTask:
    """A `DO` or a `REQ`. `holder` has it or has ended it, and `reply` is the id of the message that ended it."""

    id: str
    state: Literal["open", "claimed", "done", "failed"]
    holder: str | None
    sender: str
    recipients: list[str]
    time: datetime
    title: str
    reply: str | None


@dataclass(frozen=True, kw_only=True)
class Reservation:
    """An agent's claim on the paths that match a pattern."""

    pattern: str
    holder: str
    until: datetime
    reason: str | None


def _reservations(shown: list[dict[str, Any]]) -> list[Reservation]:
    return [Reservation(**{**fields, "until": time_in(fields["until"])}) for fields in shown]


@dataclass(frozen=True, kw_only=True)
class DeadLetter(Letter):
    recipient: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class Delivery(Letter):
    """A message in a reader's hands. It comes again until it is acknowledged."""

    attempt: int
    group: str | None
    _handed: _native.Handed = field(repr=False, compare=False)

    async def reply(self, mail: Mail) -> Receipt:
        """Answers its sender. The same reply to the same message is sent once."""
        return Receipt(**value_in(await awaited(self._handed.reply(_text_of(mail)))))

    async def ack(self) -> None:
        await awaited(self._handed.settle(None))

    async def fail(self, cause: str) -> None:
        """Has it come again after a delay, and in the end become a dead letter."""
        await awaited(self._handed.settle(cause))


class Inbox:
    """A reader of an agent's mail. Use it with `async with`, which gives back what isn't acknowledged."""

    def __init__(self, reader: _native.Reader) -> None:
        self._reader = reader

    async def recv(self, timeout: float | None = None) -> Delivery | None:
        """The next message, or None once `timeout` has passed or the inbox is closed."""
        handed = await awaited(self._reader.next(timeout))
        return None if handed is None else Delivery(**_letter_fields(value_in(handed.describe())), _handed=handed)

    async def close(self) -> None:
        await awaited(self._reader.close())

    async def __aiter__(self) -> AsyncIterator[Delivery]:
        while delivery := await self.recv():
            yield delivery

    async def __aenter__(self) -> Inbox:  # noqa: PYI034, as Python 3.10 has no Self
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


class Agent:
    """Acts for one agent. `Bus.add_agent` and `Bus.agent` give it."""

    def __init__(self, bus: Bus, name: str) -> None:
        self._bus = bus
        self.name = name

    def _outgoing(self, mail: Mail, to: str | None, key: str | None) -> dict[str, Any]:
        return {"agent": self.name, "mail": _text_of(mail), "to": to, "key": key}

    async def send(self, mail: Mail, *, to: str | None = None, key: str | None = None) -> Receipt:
        """Checks a message and stores it, once for each `key`. `to` addresses a command that names no receiver."""
        return Receipt(**await self._bus._call("send", **self._outgoing(mail, to, key)))

    async def reply(self, id: str, mail: Mail, *, key: str | None = None) -> Receipt:
        """Answers the message of an id."""
        return Receipt(**await self._bus._call("reply", id=id, outgoing=self._outgoing(mail, None, key)))

    async def request(
        self, mail: Mail, *, timeout: float | None = 60, to: str | None = None, key: str | None = None
    ) -> Letter:
        """Sends a message and gives its reply, or raises `BusTimeout`."""
        return Letter(
            **_letter_fields(await self._bus._call("request", timeout=timeout, outgoing=self._outgoing(mail, to, key)))
        )

    async def ack(self, *ids: str) -> None:
        """Acknowledges messages by their ids, as any process of the agent may."""
        await self._bus._call("ack", agent=self.name, ids=ids)

    async def reserve(
        self, *patterns: str | os.PathLike[str], duration: float | None = None, reason: str | None = None
    ) -> list[Reservation]:
        """Reserves paths or globs, by default for 30 minutes. If another agent holds any, it raises and reserves none."""
        request = {"patterns": [os.fspath(path) for path in patterns], "duration": duration, "reason": reason}
        return _reservations(await self._bus._call("reserve", agent=self.name, **request))

    async def release(self, *patterns: str | os.PathLike[str]) -> list[str]:
        """Ends its reservations of these patterns, or with none all of them. Returns the patterns that it held."""
        return list(await self._bus._call("release", agent=self.name, patterns=[os.fspath(path) for path in patterns]))

    def inbox(self, *, packed: bool = False) -> Inbox:
        """A reader of its mail. With `packed`, a delivery's text has its payload packed."""
        return Inbox(self._bus._connection.reader(self.name, None, packed))

    async def serve(self, handler: Callable[[Delivery], object], *, concurrency: int = 1, packed: bool = False) -> None:
        """Gives each message to `handler`, up to `concurrency` at once, until it is cancelled.

        A message is acknowledged when its handler returns, and fails when that raises. `PING` and sessions are answered here.
        With a concurrency above 1, a handler that is not async runs on a thread.
        """
        if not callable(handler):
            raise TypeError("the handler must be a function")
        if concurrency < 1:
            raise ValueError("the concurrency must be 1 or more")

        async with Inbox(self._bus._connection.reader(self.name, concurrency, packed)) as inbox:
            if concurrency > 1:
                await _serve_concurrently(inbox, partial(called, handler))
                return
            while delivery := await inbox.recv():
                await _handle(handler, delivery)


async def _serve_concurrently(inbox: Inbox, handler: Callable[[Delivery], object]) -> None:
    """The engine hands out no more messages than the concurrency allows."""
    import asyncio

    receiving = asyncio.create_task(inbox.recv())
    running: set[asyncio.Task[Any]] = {receiving}
    try:
        while running:
            ended, running = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
            for task in ended:
                # This raises if the store has failed.
                delivery = task.result()
                if task is receiving and delivery is not None:
                    receiving = asyncio.create_task(inbox.recv())
                    running |= {receiving, asyncio.create_task(_handle(handler, delivery))}
    finally:
        for task in running:
            task.cancel()
        await asyncio.gather(*running, return_exceptions=True)


async def _handle(handler: Callable[[Delivery], object], delivery: Delivery) -> None:
    await awaited(delivery._handed.finish(await _failure_of(handler, delivery)))


async def _failure_of(handler: Callable[[Delivery], object], delivery: Delivery) -> str | None:
    import asyncio

    try:
        if isinstance(result := handler(delivery), Awaitable):
            await result
    except (Exception, asyncio.CancelledError) as error:
        # A task that the handler awaits may be cancelled while this one isn't. Python 3.10 can't tell.
        if isinstance(error, asyncio.CancelledError) and getattr(asyncio.current_task(), "cancelling", lambda: 1)():
            raise
        logger().exception("the handler of %s failed", delivery.id)
        return repr(error).encode(errors="replace").decode()
    return None


class Bus:
    """The router between agents. `Bus.open` and `Bus.memory` give one."""

    def __init__(self, connection: _native.Connection) -> None:
        self._connection = connection

    @classmethod
    def memory(
        cls,
        *,
        lease: float | None = None,
        max_attempts: int | None = None,
        retry_delay: float | None = None,
        inbox_limit: int | None = None,
        strict: bool = False,
    ) -> Bus:
        """A bus within this process, which ends with it."""
        return cls(_native.Connection.memory(_settings(lease, max_attempts, retry_delay, inbox_limit, strict)))

    @classmethod
    async def open(
        cls,
        location: str | os.PathLike[str] | None = None,
        *,
        lease: float | None = None,
        max_attempts: int | None = None,
        retry_delay: float | None = None,
        inbox_limit: int | None = None,
        strict: bool = False,
    ) -> Bus:
        """The bus in a SQLite file or at a `nats://` URL. With no location, it is the one that the command uses."""
        settings = _settings(lease, max_attempts, retry_delay, inbox_limit, strict)
        return cls(await awaited(_native.Connection.open(None if location is None else os.fspath(location), settings)))

    async def close(self) -> None:
        """Ends its inboxes, its `serve`s and the requests that wait, and gives back what isn't acknowledged."""
        await awaited(self._connection.close())

    async def __aenter__(self) -> Bus:  # noqa: PYI034, as Python 3.10 has no Self
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _call(self, call: str, /, **options: Any) -> Any:
        return value_in(await awaited(self._connection.call(f'{{"{call}":{spelled(options)}}}', call == "request")))

    async def add_agent(self, name: str, *, role: str | None = None, groups: Iterable[str] = ()) -> Agent:
        """Adds an agent. One that is there keeps its mail."""
        groups = [groups] if isinstance(groups, str) else list(groups)
        return Agent(self, await self._call("add_agent", name=name, role=role, groups=groups))

    async def agent(self, name: str) -> Agent:
        """An agent that any process has added."""
        return Agent(self, await self._call("find_agent", name=name))

    async def agents(self) -> list[AgentInfo]:
        return [AgentInfo(**info) for info in await self._call("agents")]

    async def remove_agent(self, name: str) -> int:
        """What it hasn't acknowledged becomes dead letters, and this says how many."""
        return int(await self._call("remove_agent", name=name))

    async def log(
        self,
        *,
        thread: str | None = None,
        agent: str | None = None,
        text: str | None = None,
        unanswered: bool = False,
        last: int | None = None,
    ) -> list[Letter]:
        """The messages that pass every filter, oldest first."""
        found = await self._call("log", thread=thread, agent=agent, text=text, unanswered=unanswered, last=last)
        return [Letter(**_letter_fields(shown)) for shown in found]

    async def tasks(self, *, unfinished: bool = False) -> list[BusTask]:
        """Each `DO` and `REQ` with its state, oldest first. With `unfinished`, only those that are open or claimed."""
        return [BusTask(**_letter_fields(shown)) for shown in await self._call("tasks", unfinished=unfinished)]

    async def reservations(self) -> list[Reservation]:
        """The reservations that hold now, oldest first."""
        return _reservations(await self._call("reservations"))

    async def dead_letters(self) -> list[DeadLetter]:
        return [DeadLetter(**_letter_fields(shown)) for shown in await self._call("dead_letters")]

    async def replay(self, id: str) -> None:
        """Delivers a dead letter again."""
        await self._call("replay", id=id)


def _settings(
    lease: float | None, max_attempts: int | None, retry_delay: float | None, inbox_limit: int | None, strict: bool
) -> str:
    return spelled(
        {
            "lease": lease,
            "max_attempts": max_attempts,
            "retry_delay": retry_delay,
            "inbox_limit": inbox_limit,
            "strict": strict,
        }
    )
