"""Turns the values that JSON lacks into simpler ones, as pydantic or orjson would write them.

No other package is imported here. A value of a package's type can exist only if the program has imported that package.
"""

from __future__ import annotations

import dataclasses
import datetime
import enum
import ipaddress
import json
import math
import sys
import uuid
from collections import deque
from collections.abc import Callable, ItemsView, Iterable, KeysView, ValuesView
from decimal import Decimal
from functools import partial
from pathlib import PurePath
from typing import Any

from . import _native

Default = Callable[[Any], object]
"""Is given a value that can't be written, and returns one that can or raises `TypeError`."""

_WRITTEN_AS_STR = (
    uuid.UUID,
    PurePath,
    ipaddress.IPv4Address,
    ipaddress.IPv6Address,
    ipaddress.IPv4Network,
    ipaddress.IPv6Network,
)


def to_json(value: object, default: Default | None = None) -> str:
    return _native.to_json(value, None if default is None else partial(simplify, default=default))


def is_a(value: object, module: str, name: str) -> bool:
    """Whether a value is of a class of a module, without importing that."""
    kind = getattr(sys.modules.get(module), name, None)
    return isinstance(kind, type) and isinstance(value, kind)


def simplify(value: Any, default: Default | None = None) -> object:
    """One step towards JSON. The native writer calls it again for each part of the result that needs it."""
    options = {} if default is None else {"fallback": default}
    if is_a(value, "pydantic.main", "BaseModel"):
        return json.loads(value.model_dump_json(**options))
    # A dataclass of pydantic may exclude or mask its fields too.
    if hasattr(type(value), "__pydantic_serializer__"):
        return json.loads(value.__pydantic_serializer__.to_json(value, by_alias=False, **options))

    for convert in (_from_data_frames, _from_numpy, _from_rows, _from_standard_library):
        simpler = convert(value)
        if simpler is not NotImplemented:
            return simpler

    # These are its URLs, and its secrets, which `str` masks.
    if type(value).__module__.startswith("pydantic") and "__str__" in _own_attributes(value):
        return str(value)
    if default is not None:
        return default(value)
    if isinstance(value, float | Decimal):
        raise TypeError(f"JSON can't hold {Decimal(value)}")
    raise TypeError(f"JSON can't hold a value of the type {type(value).__name__}")


def _own_attributes(value: object) -> set[str]:
    return {name for kind in type(value).__mro__[:-1] for name in vars(kind)}


def key_text(key: object) -> str:
    """A key as a string, as in `1`, `true` or `2026-05-13`. The parts of a tuple are joined with commas."""
    if isinstance(key, tuple):
        return ",".join(map(key_text, key))
    if isinstance(key, str | int | float | Decimal) or key is None:
        return str.__str__(key) if isinstance(key, str) else _native.to_json(key)
    return key_text(simplify(key))


def _from_standard_library(value: Any) -> object:
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, datetime.timedelta):
        return _iso_duration(value)
    if isinstance(value, _WRITTEN_AS_STR):
        return str(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, set | frozenset):
        return _in_stable_order(value)
    if isinstance(value, deque | range | KeysView | ValuesView | ItemsView):
        return list(value)
    if isinstance(value, bytes | bytearray):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return NotImplemented
    return NotImplemented


def _in_stable_order(items: set[Any] | frozenset[Any]) -> list[Any]:
    """A set's own order differs between processes, which would cost a prompt cache."""
    if all(type(item) is int for item in items):
        return sorted(items)
    return sorted(items, key=lambda item: to_json(item, default=repr))


def _iso_duration(duration: datetime.timedelta) -> str:
    sign = "-" if duration < datetime.timedelta() else ""
    duration = abs(duration)
    minutes, seconds = divmod(duration.seconds, 60)
    hours, minutes = divmod(minutes, 60)
    nanoseconds = duration.microseconds * 1000 + getattr(duration, "nanoseconds", 0)
    exact_seconds = f"{seconds}.{nanoseconds:09}".rstrip("0").rstrip(".")

    parts = [(str(hours), "H"), (str(minutes), "M"), (exact_seconds, "S")]
    time = "".join(amount + unit for amount, unit in parts if amount != "0")
    if not duration.days:
        return f"{sign}PT{time or '0S'}"
    return f"{sign}P{duration.days}D" + (f"T{time}" if time else "")


def _from_numpy(value: Any) -> object:
    if is_a(value, "numpy", "ndarray"):
        if value.dtype.kind in "biuU":
            return value.tolist()
        return value[()] if value.ndim == 0 and not _is_masked(value) else _array_items(value)
    if is_a(value, "numpy", "datetime64") or is_a(value, "numpy", "timedelta64"):
        in_microseconds = value.astype(f"{value.dtype.char}8[us]")
        is_finer = in_microseconds.item() is not None and in_microseconds != value
        return str(value) if is_finer else in_microseconds.item()
    if is_a(value, "numpy", "floating"):
        # Through its text, a float32's 0.1 doesn't become 0.10000000149011612.
        return _none_if_nan(float(str(value)))
    if is_a(value, "numpy", "void") and value.dtype.names:
        return _record(value.dtype.names, value)
    return value.item() if is_a(value, "numpy", "generic") else NotImplemented


def _is_masked(value: object) -> bool:
    return is_a(value, "numpy.ma.core", "MaskedConstant")


def _array_items(array: Any) -> object:
    if _is_masked(array):
        return None
    # The rows of a matrix are matrices, without end.
    return _cells(array.A if is_a(array, "numpy", "matrix") else array)


def _from_data_frames(value: Any) -> object:
    pandas = sys.modules.get("pandas")
    if pandas is not None and (value is pandas.NA or value is pandas.NaT):
        return None

    if is_a(value, "pandas", "DataFrame"):
        frame = value if _counts_from_zero(value.index) else value.reset_index(allow_duplicates=True)
        columns = [_cells(column.array) for _, column in frame.items()]
        names = _distinct(map(key_text, frame.columns))
        return [dict(zip(names, cells)) for cells in zip(*columns)]
    if is_a(value, "pandas", "Series"):
        cells = _cells(value.array)
        return cells if _counts_from_zero(value.index) else _record(_cells(value.index), cells)
    if is_a(value, "pandas", "Index"):
        return _cells(value)
    if is_a(value, "pandas", "Period") or is_a(value, "pandas", "Interval"):
        return str(value)

    if is_a(value, "polars", "DataFrame"):
        return [dict(zip(value.columns, cells)) for cells in zip(*map(_polars_cells, value.get_columns()))]
    return _polars_cells(value) if is_a(value, "polars", "Series") else NotImplemented


def _polars_cells(column: Any) -> list[object]:
    # Its own writer keeps nanoseconds and the digits of a Float32, but panics on these types.
    if "Binary" in str(column.dtype) or "Object" in str(column.dtype):
        return _cells(column.to_list())
    return [row["cell"] for row in json.loads(column.to_frame("cell").write_json())]


def _counts_from_zero(index: Any) -> bool:
    """Whether an index says nothing but the positions of its rows."""
    return bool(index.names == [None] and index.equals(sys.modules["pandas"].RangeIndex(len(index))))


def _cells(column: Iterable[object]) -> list[object]:
    return [_none_if_nan(cell) for cell in column]


def _none_if_nan(cell: object) -> object:
    """In arrays and data frames, NaN stands for a missing value."""
    return None if isinstance(cell, float) and math.isnan(cell) else cell


def _from_rows(value: Any) -> object:
    if is_a(value, "sqlalchemy.engine", "Row"):
        return _record(value._fields, value)
    if is_a(value, "sqlite3", "Row"):
        return _record(value.keys(), value)
    if is_a(getattr(value, "_sa_instance_state", None), "sqlalchemy.orm", "InstanceState"):
        # Following its relationships would load much of the database, and lead in circles.
        columns = sys.modules["sqlalchemy"].inspect(value).mapper.column_attrs
        return {column.key: getattr(value, column.key) for column in columns}
    return NotImplemented


def _record(names: Iterable[object], cells: Iterable[object]) -> dict[str, object]:
    return dict(zip(_distinct(map(key_text, names)), cells))


def _distinct(names: Iterable[str]) -> list[str]:
    """A dict would keep only the last of two cells with one name."""
    seen: dict[str, None] = {}
    for name in names:
        if name in seen:
            raise ValueError(f"two columns or labels have the name {name!r}, so one would be lost")
        seen[name] = None
    return list(seen)
