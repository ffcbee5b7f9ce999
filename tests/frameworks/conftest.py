import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parent.parent / "interop"))

from provider import serving


def pytest_addoption(parser):
    parser.addoption("--records", nargs=5, metavar="FILE", help="JSON files of records for the five tools to return")


@pytest.fixture
def provider(tmp_path, monkeypatch):
    """A mock provider, and a project of its own for the test."""
    monkeypatch.delenv("TERSELY_LEDGER", raising=False)
    monkeypatch.chdir(tmp_path)
    Path("tersely.toml").touch()
    with serving() as provider:
        yield provider
