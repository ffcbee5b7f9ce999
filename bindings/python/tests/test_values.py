"""The values of ordinary programs, against what pydantic and orjson write."""

import dataclasses
import datetime as dt
import enum
import ipaddress
import json
import random
import sqlite3
import subprocess
import sys
import uuid
from collections import deque
from decimal import Decimal
from pathlib import Path

import numpy as np
import orjson
import pandas as pd
import polars as pl
import pydantic
import pydantic_core
import pytest
import sqlalchemy as sa
import tersely
from sqlalchemy import orm

NOON = dt.datetime(2026, 5, 13, 12, 0, 1, 500, tzinfo=dt.timezone(dt.timedelta(hours=2)))


def written(value, **options):
    return tersely.unpack(tersely.pack(value, **options))


class State(enum.Enum):
    OPEN = "open"
    SINCE = NOON


@dataclasses.dataclass
class Line:
    state: State
    at: dt.datetime
    parts: list


class Order(pydantic.BaseModel):
    id: uuid.UUID
    price: Decimal
    token: pydantic.SecretStr
    lines: list[Line]

    @pydantic.computed_field
    def count(self) -> int:
        return len(self.lines)


LINE = Line(State.OPEN, NOON, [Line(State.SINCE, NOON, [])])
ORDER = Order(id=uuid.UUID(int=7), price=Decimal("19.90"), token="hunter2", lines=[LINE])


@pytest.mark.parametrize(
    "value",
    [
        ORDER,
        [ORDER, {"in": LINE}],
        [NOON.date(), NOON.time(), uuid.UUID(int=1), Path("/a/b"), ipaddress.ip_address("::1")],
        [deque([1]), {3}, frozenset([2]), "é".encode()],
        [pydantic.SecretStr("hunter2"), pydantic.AnyUrl("https://a.example/b")],
        {1: "a", 1.5: "b", False: "c", NOON.date(): "d", uuid.UUID(int=1): "e", State.OPEN: "f", (1, "x"): "g"},
    ],
)
def test_a_value_is_written_as_pydantic_writes_it(value):
    assert written(value) == json.loads(pydantic_core.to_json(value))


def test_durations_are_written_as_pydantic_writes_them():
    pick = random.Random(1)
    durations = [
        dt.timedelta(seconds=pick.choice([1, -1]) * pick.random() * 10 ** pick.randrange(8)) for _ in range(200)
    ]
    durations += [dt.timedelta(), dt.timedelta(days=2), dt.timedelta(minutes=10), dt.timedelta(seconds=30)]
    assert written(durations) == json.loads(pydantic_core.to_json(durations))


@pytest.mark.parametrize(
    "value",
    [
        [np.int8(-3), np.uint64(2**64 - 1), np.bool_(True), np.float32(0.1), np.float64(0.1), np.float64("nan")],
        np.array([[0.1, np.nan], [1e-7, 3]], dtype="float32"),
        np.arange(6).reshape(2, 3),
        np.array(["2026-05-13T12:00:01.5"], dtype="datetime64[ns]"),
        {None: 1, 2**60: 2},
    ],
)
def test_a_value_is_written_as_orjson_writes_it(value):
    assert written(value) == json.loads(
        orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS)
    )


def test_the_rarer_arrays_lose_nothing():
    assert written(np.array(1.5)) == 1.5
    assert written(np.ma.array([1.5, 2.5], mask=[False, True])) == [1.5, None]
    assert written(np.array([(1, 0.5)], dtype=[("id", "i4"), ("share", "f4")])) == [{"id": 1, "share": 0.5}]
    times = np.array(["NaT", "2026-05-13T00:00:00.000000001"], dtype="datetime64[ns]")
    assert written(times) == [None, "2026-05-13T00:00:00.000000001"]


def test_a_data_frame_is_its_rows_with_any_index_that_says_something():
    frame = pd.DataFrame(
        {
            "team": ["a", None, "a"],
            "n": pd.array([2**60, None, 3], dtype="Int64"),
            "share": [0.5, np.nan, 1.0],
            "at": pd.to_datetime(["2026-05-13", None, "2026-05-14"]),
        }
    )
    assert written(frame)[:2] == [
        {"team": "a", "n": 2**60, "share": 0.5, "at": "2026-05-13T00:00:00"},
        {"team": None, "n": None, "share": None, "at": None},
    ]
    assert written(frame.groupby("team")[["share"]].sum()) == [{"team": "a", "share": 1.5}]
    assert written(frame[["share"]][2:]) == [{"index": 2, "share": 1.0}]
    assert written(frame["team"].value_counts()) == {"a": 2}
    assert written(frame["share"]) == [0.5, None, 1.0]
    with pytest.raises(tersely.InputError, match="two columns"):
        tersely.pack(frame[["n", "n"]])


def test_the_rows_of_a_database_have_their_columns_names():
    class Base(orm.DeclarativeBase):
        pass

    class User(Base):
        __tablename__ = "users"
        id: orm.Mapped[int] = orm.mapped_column(primary_key=True)
        born: orm.Mapped[dt.date]

    engine = sa.create_engine("sqlite://")
    Base.metadata.create_all(engine)
    rows = [{"id": 1, "born": "2026-05-13"}]
    with orm.Session(engine) as session:
        session.add(User(born=NOON.date()))
        session.commit()
        assert written(session.execute(sa.select(User.id, User.born)).all()) == rows
        assert written(session.execute(sa.select(User.id, User.born)).mappings().all()) == rows
        assert written(session.scalars(sa.select(User)).all()) == rows
        with pytest.raises(tersely.InputError, match="two columns"):
            tersely.pack(session.execute(sa.text("select 1 as id, 2 as id")).all())

    database = sqlite3.connect(":memory:")
    database.row_factory = sqlite3.Row
    assert written(database.execute("select 1 as id").fetchall()) == [{"id": 1}]


def test_default_converts_the_rest_and_cannot_loop():
    class Loose(pydantic.BaseModel):
        anything: object

    assert written([1j, Loose(anything=print), float("nan")], default=lambda _: "?") == ["?", {"anything": "?"}, "?"]
    for default, words in [(lambda value: value, "itself"), (lambda _: object(), "deeper"), (float, "complex")]:
        with pytest.raises(tersely.InputError, match=words) as raised:
            tersely.pack({"a": [1j]}, default=default)
        assert raised.value.path == "/a/0"
    with pytest.raises(KeyError):
        tersely.pack(1j, default={}.__getitem__)


def test_a_set_has_one_order_and_no_other_package_is_imported():
    program = "import sys, tersely; print(tersely.pack({'c', 'a', 'b'}), *sys.modules)"
    packed, *_ = output = subprocess.check_output([sys.executable, "-c", program], text=True).split("] ")
    assert packed == "[a b c"
    assert not {"numpy", "pandas", "pydantic", "sqlalchemy", "httpx", "httpx2"} & set(output[1].split())


def test_a_dataclass_of_pydantic_keeps_its_secrets():
    @pydantic.dataclasses.dataclass
    class Login:
        name: str
        password: str = pydantic.Field(exclude=True)

    assert written([Login("ann", "hunter2")]) == [{"name": "ann"}]


def test_a_missing_value_is_null_wherever_it_is_in_a_frame():
    assert written(pd.DataFrame({"a": ["x", None], "b": [1, np.nan]}).to_numpy()) == [["x", 1], [None, None]]
    assert written(pd.Series([1.5, None]).value_counts(dropna=False)) == {"1.5": 1, "null": 1}
    assert written(pd.Series([1, 2], index=pd.array([0, None], dtype="Int64"))) == {"0": 1, "null": 2}


def test_a_frame_of_polars_keeps_every_digit():
    columns = {
        "at": pl.Series([1778673600123456789]).cast(pl.Datetime("ns")),
        "share": pl.Series([0.1], dtype=pl.Float32),
        "parts": [[float("nan")]],
        "raw": [b"a"],
    }
    row = {"at": "2026-05-13 12:00:00.123456789", "share": 0.1, "parts": [None], "raw": "a"}
    assert written(pl.DataFrame(columns)) == [row]
