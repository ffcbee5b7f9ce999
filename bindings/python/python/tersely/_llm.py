"""For backends that call model APIs: smaller requests, and tools by which a model sends messages."""

from __future__ import annotations

import base64
import io
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar, cast

from . import _native
from ._engine import run, value_in
from ._errors import InputError
from ._messages import Message
from ._packing import Codebook, Level, Tokenizer, native
from ._values import Default, is_a, simplify, to_json

Request = TypeVar("Request", bound=str | Mapping[str, Any] | list[Any])
"""The body of a request, or its list of messages alone. JSON text stays text, and a mapping comes back as a dict."""

_HISTORY_KEYS = ("messages", "input", "contents", "prompt", "request")


@dataclass(frozen=True, kw_only=True)
class Saving:
    """The tokens of some tool results, `before` and `after` they were rewritten. `after` includes marks and legends."""

    results: int
    before: int
    after: int
    saved: int


@dataclass(frozen=True, kw_only=True)
class Rewritten:
    """One tool result as a model should get it, and what that saves."""

    text: str
    saving: Saving

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, kw_only=True)
class Shrunk(Generic[Request]):
    """A request as it should be sent, and what that saves."""

    request: Request
    saving: Saving


def tool_names(tools: Iterable[str]) -> list[str]:
    return [tools] if isinstance(tools, str) else list(tools)


def _as_sent(value: Any) -> object:
    """Writes a message object of an SDK as that SDK would send it."""
    if is_a(value, "google.genai._common", "BaseModel"):
        return value.model_dump(mode="json", exclude_none=True)
    if is_a(value, "openai", "BaseModel") or is_a(value, "anthropic", "BaseModel"):
        unsent = getattr(value, "__api_exclude__", None)
        return value.model_dump(mode="json", by_alias=True, exclude_unset=True, exclude=unsent, warnings=False)
    if isinstance(value, bytes | bytearray):
        return base64.urlsafe_b64encode(value).decode()
    return repr(value) if isinstance(value, io.IOBase) else simplify(value)


def _with_attachments(original: Any, written: Any) -> Any:
    """Puts back the bytes and files of a history, which an SDK reads and encodes itself."""
    if isinstance(original, bytes | bytearray | io.IOBase | os.PathLike):
        return original if written == _as_sent(original) else written
    if isinstance(original, Mapping) and isinstance(written, dict):
        # A rewritten result may have another form under the same key.
        is_same_form = original.keys() == written.keys()
        return {key: _with_attachments(original[key], written[key]) for key in written} if is_same_form else written
    if isinstance(original, list | tuple) and isinstance(written, list) and len(original) == len(written):
        return list(map(_with_attachments, original, written))
    return written


class _Body:
    """A request as JSON text, and the way back to the form that it came in."""

    def __init__(self, request: str | Mapping[str, Any] | list[Any]) -> None:
        self._request = request
        if isinstance(request, str):
            self.json = request
        elif isinstance(request, Mapping):
            self.json = _request_json(request)
        else:
            is_gemini = any(
                hasattr(item, "parts") or (isinstance(item, Mapping) and "parts" in item) for item in request
            )
            self.json = _request_json({"contents" if is_gemini else "messages": request})

    def like_the_request(self, json: str) -> Any:
        if isinstance(self._request, str):
            return json
        written = value_in(json)
        if not isinstance(self._request, Mapping):
            return _with_attachments(self._request, written.popitem()[1])
        return {
            key: _with_attachments(value, written[key]) if key in _HISTORY_KEYS and key in written else value
            for key, value in self._request.items()
        }


def _request_json(request: Mapping[str, Any]) -> str:
    members = []
    for key, value in request.items():
        try:
            members.append(_native.to_json({key: value}, _as_sent)[1:-1])
        except InputError:
            if _is_left_out(value):
                continue
            if key in _HISTORY_KEYS:
                raise
            # It is an argument for the SDK itself, such as a class. Only the fact that it is set can matter.
            members.append(_native.to_json({key: True})[1:-1])
    return "{" + ",".join(members) + "}"


def _is_left_out(value: object) -> bool:
    return any(is_a(value, sdk, name) for sdk in ("openai", "anthropic") for name in ("NotGiven", "Omit"))


def _run(job: str, body: _Body, only: Iterable[str], skip: Iterable[str], **options: Any) -> str:
    return run(job, body.json, only=tool_names(only), skip=tool_names(skip), **options)


def shrink(
    request: Request,
    *,
    only: Iterable[str] = (),
    skip: Iterable[str] = (),
    level: Level = "full",
    tokenizer: Tokenizer = "o200k",
) -> Request:
    """A copy of a request to OpenAI, Anthropic, Gemini or Bedrock, with its tool results in fewer tokens.

    A longer conversation begins with the same bytes, so a prompt cache holds. The SDKs' message objects become dicts.
    """
    body = _Body(request)
    json = _run("shrink", body, only, skip, level=level, tokenizer=os.fspath(tokenizer))
    return cast(Request, body.like_the_request(json))


def shrink_with_saving(
    request: Request,
    *,
    only: Iterable[str] = (),
    skip: Iterable[str] = (),
    level: Level = "full",
    tokenizer: Tokenizer = "o200k",
) -> Shrunk[Request]:
    """Like `shrink`, and also counts the tokens of the results."""
    body = _Body(request)
    shrunk = value_in(_run("shrink_with_saving", body, only, skip, level=level, tokenizer=os.fspath(tokenizer)))
    return Shrunk(request=body.like_the_request(shrunk["text"]), saving=Saving(**shrunk["saving"]))


def restore(request: Request, *, only: Iterable[str] = (), skip: Iterable[str] = ()) -> Request:
    """A copy of a shrunk request, with its results as they were, but for the layout of data, padding and colour."""
    body = _Body(request)
    return cast(Request, body.like_the_request(_run("restore", body, only, skip)))


def rewrite(
    result: object,
    *,
    tool: str | None = None,
    arguments: str | Mapping[str, object] | None = None,
    default: Default | None = None,
    level: Level = "full",
    tokenizer: Tokenizer = "o200k",
) -> Rewritten:
    """Rewrites one tool result, a text or any value that `pack` takes, into a text that stands alone.

    Give `tool` and `arguments` if the result may be a file's text, which then keeps its shape.
    """
    text = result if isinstance(result, str) else to_json(result, default)
    if arguments is not None and not isinstance(arguments, str):
        arguments = to_json(arguments, default)
    rewritten = value_in(
        run("rewrite", text, tool=tool, arguments=arguments, level=level, tokenizer=os.fspath(tokenizer))
    )
    return Rewritten(text=rewritten["text"], saving=Saving(**rewritten["saving"]))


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
