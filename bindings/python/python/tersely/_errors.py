"""The exceptions."""

import json
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import logging


class TerselyError(Exception):
    """A fault, with its stable `code`, a `hint`, and its place: `line` and `column` in a text, or `path` in a value."""

    code: str = ""
    hint: str | None = None
    line: int | None = None
    column: int | None = None
    path: str | None = None


class InputError(TerselyError, ValueError):
    """A text, a value or an option is wrong."""


class BusError(TerselyError):
    """The bus refuses or fails. `code` is `invalid`, `forbidden`, `unknown`, `conflict`, `full`, `timeout` or `store`."""


class BusTimeout(BusError, TimeoutError):
    """No reply came in time."""


def logger() -> "logging.Logger":
    """For errors that must not be raised."""
    # Not at the top, where the command would pay for it at every start.
    import logging

    return logging.getLogger("tersely")


def from_fault(text: str) -> TerselyError:
    fault = json.loads(text)
    place = f"line {fault['line']}, column {fault['column']}: " if fault["line"] else ""
    place = f"at {fault['path']:.200}: " if fault["path"] else place
    hint = f" (hint: {fault['hint']})" if fault["hint"] else ""
    kind = InputError if fault["kind"] != "bus" else BusTimeout if fault["code"] == "timeout" else BusError
    error: TerselyError = kind(f"{place}{fault['message']}{hint}")
    for name in ("code", "hint", "line", "column", "path"):
        setattr(error, name, fault[name])
    return error


for _kind in (TerselyError, InputError, BusError, BusTimeout):
    _kind.__module__ = "tersely"
