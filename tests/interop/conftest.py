import os
from pathlib import Path

import pytest
from gateway import Gateway
from provider import serving


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """Each test works in a project of its own, and sees none of the user's settings."""
    for name in [name for name in os.environ if name.startswith(("TERSELY_", "OPENAI_", "ANTHROPIC_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    Path("tersely.toml").touch()
    return tmp_path


@pytest.fixture
def provider():
    with serving() as provider:
        yield provider


@pytest.fixture
def gateway(provider, project):
    with Gateway(provider.url + "/v1") as gateway:
        assert gateway.url.startswith("http://127.0.0.1:")
        yield gateway
