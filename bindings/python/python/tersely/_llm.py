"""For backends that call model APIs: smaller requests, and tools by which a model sends messages."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeVar, cast

from . import _native
from ._engine import run, value_in
from ._messages import Message
from ._packing import Codebook, Level, Tokenizer, native

Request = TypeVar("Request", bound=str | Mapping[str, Any])
"""JSON text stays text, and a mapping comes back as a dict."""


def _rewritten(job: str, request: Request, only: Iterable[str], skip: Iterable[str], **options: Any) -> Request:
    only, skip = ([tools] if isinstance(tools, str) else list(tools) for tools in (only, skip))
    text = run(job, request if isinstance(request, str) else _native.to_json(request), only=only, skip=skip, **options)
    return cast(Request, text if isinstance(request, str) else value_in(text))


def shrink(
    request: Request,
    *,
    only: Iterable[str] = (),
    skip: Iterable[str] = (),
    level: Level = "full",
    tokenizer: Tokenizer = "o200k",
) -> Request:
    """A copy of a request to OpenAI, Anthropic, Gemini or Bedrock, with its tool results in fewer tokens.

    A longer conversation begins with the same bytes, so a prompt cache holds.
    """
    return _rewritten("shrink", request, only, skip, level=level, tokenizer=os.fspath(tokenizer))


def restore(request: Request, *, only: Iterable[str] = (), skip: Iterable[str] = ()) -> Request:
    """A copy of a shrunk request, with its results as they were, but for the layout of data, padding and colour."""
    return _rewritten("restore", request, only, skip)


class Tools:
    """Tools for notes, commands, extensions and a codebook's templates, so that a model never writes our syntax."""

    def __init__(self, *, extensions: str | None = None, codebook: Codebook | None = None) -> None:
        self._extensions = extensions
        self._codebook = native(codebook)

    def definitions(self, provider: Literal["openai", "openai-responses", "anthropic"]) -> list[Any]:
        """The list for a request's `tools`."""
        return list(value_in(run("definitions", "", self._codebook, provider=provider, extensions=self._extensions)))

    def message(self, sender: str, tool: str, arguments: str | Mapping[str, object]) -> Message:
        """The checked message that a call stands for. If it raises, give the model the error's text as the call's result."""
        text = arguments if isinstance(arguments, str) else _native.to_json(arguments)
        message: Message = value_in(
            run("call", text, self._codebook, sender=sender, tool=tool, extensions=self._extensions)
        )
        return message
