"""Commands in AIL, and notes in A2AL."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal, TypedDict

from . import _native
from ._engine import run, value_in

Dialect = Literal["ail", "a2al"]


class Receiver(TypedDict, total=False):
    """`single` has an `id`, `multicast` has `ids`, and `anycast` a `group`."""

    type: Literal["single", "broadcast", "multicast", "anycast"]
    id: str
    ids: list[str]
    group: str


class _Command(TypedDict):
    command: str


class Message(_Command, total=False):
    """The JSON form of a message. A note is the command `NOTE`, with its header as the payload."""

    sender: str
    receiver: Receiver
    payload: dict[str, Any]
    body: str
    also: list[Message]


class _Header(TypedDict):
    header: dict[str, str]


class Note(_Header, total=False):
    """The JSON form of a note. `format` and `facts` are read from the body."""

    body: str
    format: str
    facts: list[dict[str, Any]]


@dataclass(frozen=True, kw_only=True)
class Problem:
    severity: Literal["error", "warning", "advice"]
    code: str
    message: str
    hint: str
    line: int | None
    column: int | None


@dataclass(frozen=True, kw_only=True)
class Validation:
    """All problems of a message. It is true if none is an error."""

    problems: list[Problem]

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.severity == "error"]

    @property
    def valid(self) -> bool:
        return not self.errors

    def __bool__(self) -> bool:
        return self.valid


def encode(
    message: Mapping[str, object],
    *,
    dialect: Dialect | None = None,
    ascii: bool = False,
    date: str | None = None,
    topic: str | None = None,
) -> str:
    """Writes a `Message` as AIL and a `Note` as A2AL, or either in `dialect`. A command in A2AL needs a `date` and a `topic`."""
    return run("encode", _native.to_json(message), dialect=dialect, ascii=ascii, date=date, topic=topic)


def decode(text: str, *, lenient: bool = False) -> Message:
    """Reads either dialect. `lenient` recovers a message from a model's reply."""
    message: Message = value_in(run("decode", text, lenient=lenient))
    return message


def decode_note(text: str, *, lenient: bool = False) -> Note:
    """Reads A2AL into its header, its body and the facts of that."""
    note: Note = value_in(run("decode_note", text, lenient=lenient))
    return note


def validate(text: str, *, strict: bool = False, extensions: str | None = None) -> Validation:
    """Checks a message. `strict` refuses unknown commands, and `extensions` is the text of their registrations."""
    found = value_in(run("check", text, strict=strict, extensions=extensions))
    return Validation(problems=[Problem(**{field.name: own[field.name] for field in fields(Problem)}) for own in found])


def expand(text: str, *, extensions: str | None = None) -> str:
    """A message in plain English."""
    return run("expand", text, extensions=extensions)


def prompt(dialect: Dialect, *, extensions: str | None = None) -> str:
    """The system prompt that teaches a model a dialect."""
    return run("prompt", "", dialect=dialect, extensions=extensions)
