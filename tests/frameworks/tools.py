"""Five tools of an ordinary backend. Each returns the records of one file in records/, in its own form."""

import csv
import io
import json
import re
from datetime import datetime
from pathlib import Path

import pydantic


def records(number):
    return json.loads(Path(f"records/{number}.json").read_text())


def as_dicts() -> dict:
    """Returns dicts."""
    return {"items": records(0)}


def as_models() -> list:
    """Returns pydantic models."""
    names = dict.fromkeys(name for row in records(1) for name in row if re.fullmatch(r"[A-Za-z]\w*", name))
    record = pydantic.create_model("Record", **dict.fromkeys(names, (pydantic.JsonValue, None)))
    return [record(**row) for row in records(1)]


def as_rows() -> list:
    """Returns rows with dates."""
    return [{name: with_date(cell) for name, cell in row.items()} for row in records(2)]


def with_date(cell):
    is_date = isinstance(cell, str) and re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:.]+Z", cell)
    return datetime.fromisoformat(cell.replace("Z", "+00:00")) if is_date else cell


def as_csv() -> str:
    """Returns CSV."""
    text = io.StringIO()
    writer = csv.DictWriter(text, dict.fromkeys(name for row in records(3) for name in row))
    writer.writeheader()
    writer.writerows(records(3))
    return text.getvalue()


def after_a_sentence() -> str:
    """Returns JSON after a sentence."""
    return f"Found {len(records(4))} records:\n{json.dumps(records(4))}"


tools = [as_dicts, as_models, as_rows, as_csv, after_a_sentence]
question = "What has changed?"
