"""The files that the Rust tests use."""

import json
from pathlib import Path

ROOT = Path(__file__).parents[3]


def read(path):
    return (ROOT / path).read_text(encoding="utf-8")


def cases(path):
    found = [json.loads(line) for line in read(path).split("\n") if line]
    assert len(found) > 10
    return found


DEPLOYMENTS = read("examples/deployments.json")
