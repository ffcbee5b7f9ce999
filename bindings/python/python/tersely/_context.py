"""Blocks of context."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from . import _native
from ._engine import spelled
from ._packing import Level, Tokenizer
from ._values import Default, to_json


def context(
    files: Mapping[str, object] | Iterable[str | os.PathLike[str]],
    *,
    default: Default | None = None,
    level: Level = "full",
    legend: bool = False,
    tokenizer: Tokenizer = "o200k",
) -> str:
    """One block of context, from the paths of files or from a mapping of names to contents.

    A name's extension says what a text holds. A content that is neither text nor bytes is written as JSON, and `.json`
    is added to a name that lacks it. Adding a file at the end leaves the earlier text as it was.
    """
    if isinstance(files, Mapping):
        named = [_named_content(name, content, default) for name, content in files.items()]
    else:
        paths = [files] if isinstance(files, str | os.PathLike) else files
        named = [(_name_in_block(Path(path)), Path(path).read_bytes()) for path in paths]
    return _native.context(spelled({"level": level, "legend": legend, "tokenizer": os.fspath(tokenizer)}), named)


def _named_content(name: str, content: object, default: Default | None) -> tuple[str, bytes]:
    if isinstance(content, bytes):
        return name, content
    if isinstance(content, str):
        return name, content.encode()
    return name.removesuffix(".json") + ".json", to_json(content, default).encode()


def _name_in_block(path: Path) -> str:
    """Its path from the current folder, or for a file outside that its name alone."""
    absolute = Path(os.path.abspath(path))
    return absolute.relative_to(Path.cwd()).as_posix() if absolute.is_relative_to(Path.cwd()) else path.name


def unpack_files(block: str) -> dict[str, bytes]:
    """The files of a block of context, by their names."""
    return dict(_native.unpack_files(block))
