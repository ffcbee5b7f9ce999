"""Calls of the native module, and the values that come back."""

import json
import math
from collections.abc import Callable
from datetime import datetime
from decimal import Decimal
from typing import Any

from . import _native
from ._errors import InputError


def spelled(options: dict[str, Any]) -> str:
    return _native.to_json({name: value for name, value in options.items() if value is not None})


def run(job: str, text: str, codebook: _native.Codebook | None = None, /, **options: Any) -> str:
    return _native.run(f'{{"{job}":{spelled(options)}}}', text, codebook)


def time_in(text: str) -> datetime:
    # Python 3.10 doesn't read the Z.
    return datetime.fromisoformat(text.replace("Z", "+00:00"))


def _number(digits: str) -> float | Decimal:
    number = float(digits)
    return number if math.isfinite(number) else Decimal(digits)


_DECODER = json.JSONDecoder(parse_float=_number)


def value_in(text: str, parse_float: Callable[[str], object] | None = None) -> Any:
    """The value of minified JSON. JSON Lines gives a list, and a number too large for a float a Decimal."""
    decoder = _DECODER if parse_float is None else json.JSONDecoder(parse_float=parse_float)
    try:
        return decoder.decode("[" + text.replace("\n", ",") + "]" if "\n" in text else text)
    except (ValueError, ArithmeticError) as cause:
        error = InputError(f"Python can't hold a number of this text: {cause}")
        error.code, error.hint = "value", "take it as JSON text"
        raise error from None
