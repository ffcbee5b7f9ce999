"""Packed notation: values, streams and codebooks."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal

from . import _native
from ._engine import run, spelled, value_in
from ._values import Default, to_json

Level = Literal["full", "plain"]
Tokenizer = str | os.PathLike[str]
"""`o200k`, `cl100k`, `llama3`, `mistral`, or the path of a tokenizer.json."""


class Codebook:
    """The templates and names of traffic of one shape. `str(book)` is the text to store, and `Codebook(text)` reads it."""

    def __init__(self, text: str) -> None:
        self._native = _native.Codebook(text)

    @classmethod
    def learn(
        cls,
        samples: Iterable[object],
        *,
        default: Default | None = None,
        max_tokens: int | None = None,
        tokenizer: Tokenizer = "o200k",
    ) -> Codebook:
        """Learns from values of real traffic. `max_tokens` bounds the book's prompt."""
        lines = "\n".join(to_json(sample, default) for sample in samples)
        return cls(run("learn", lines, max_tokens=max_tokens, tokenizer=os.fspath(tokenizer)))

    @property
    def name(self) -> str:
        """What a text that uses the book calls it."""
        return self._native.name()

    @property
    def prompt(self) -> str:
        """What a model must be told once, to read such texts."""
        return self._native.prompt()

    def __str__(self) -> str:
        return self._native.text()

    def __reduce__(self) -> tuple[type[Codebook], tuple[str]]:
        return Codebook, (str(self),)


def native(codebook: Codebook | None) -> _native.Codebook | None:
    if codebook is not None and not isinstance(codebook, Codebook):
        raise TypeError(f"expected a Codebook, found {type(codebook).__name__}")
    return None if codebook is None else codebook._native


def pack(
    value: object,
    *,
    default: Default | None = None,
    level: Level = "full",
    legend: bool = False,
    tokenizer: Tokenizer = "o200k",
    codebook: Codebook | None = None,
) -> str:
    """Packs a value, such as a dict, a dataclass, a pydantic model or a DataFrame. `default` converts any other type.

    `legend` adds a line that explains the text.
    """
    return pack_json(to_json(value, default), level=level, legend=legend, tokenizer=tokenizer, codebook=codebook)


def pack_json(
    text: str,
    *,
    level: Level = "full",
    legend: bool = False,
    tokenizer: Tokenizer = "o200k",
    codebook: Codebook | None = None,
) -> str:
    """Packs JSON or JSON Lines, and keeps the spelling of its numbers."""
    return run("pack", text, native(codebook), level=level, legend=legend, tokenizer=os.fspath(tokenizer))


def unpack(packed: str, *, codebook: Codebook | None = None, parse_float: Callable[[str], object] | None = None) -> Any:
    """The value of a packed text. JSON Lines gives a list. With `parse_float=Decimal`, no digit is rounded."""
    return value_in(unpack_json(packed, codebook=codebook), parse_float)


def unpack_json(packed: str, *, codebook: Codebook | None = None) -> str:
    """The JSON of a packed text, minified, and else exactly as it was."""
    return run("unpack", packed, native(codebook))


def count(text: str, *, tokenizer: Tokenizer = "o200k") -> int:
    """The tokens of a text, counted offline."""
    return int(run("count", text, tokenizer=os.fspath(tokenizer)))


class StreamEncoder:
    """Writes each value of changing state as a frame: its changes, where that is cheaper."""

    def __init__(
        self,
        *,
        full_every: int = 20,
        level: Level = "full",
        legend: bool = False,
        tokenizer: Tokenizer = "o200k",
        codebook: Codebook | None = None,
    ) -> None:
        packing = {"level": level, "legend": legend, "tokenizer": os.fspath(tokenizer)}
        self._native = _native.Encoder(spelled({"full_every": full_every, "packing": packing}), native(codebook))

    def encode(self, value: object, *, full: bool = False, default: Default | None = None) -> str:
        """The next frame. With `full` it stands alone, as for a reader that has just joined."""
        return self.encode_json(to_json(value, default), full=full)

    def encode_json(self, text: str, *, full: bool = False) -> str:
        """The same for a value that is JSON text."""
        return self._native.encode(text, full)


@dataclass(frozen=True, kw_only=True)
class Frame:
    """A frame that was read. `gap` says what is missing before it."""

    number: int
    json: str
    full: bool
    gap: str | None

    @property
    def value(self) -> Any:
        return value_in(self.json)


class StreamDecoder:
    """Reads the frames of a `StreamEncoder`, from any full frame on. It stays usable after an error."""

    def __init__(self, *, codebook: Codebook | None = None) -> None:
        self._native = _native.Decoder(native(codebook))

    def decode(self, frame: str) -> Frame:
        return Frame(**value_in(self._native.decode(frame)))
