import os

import pytest


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """Each test works in a project of its own, and sees none of the user's settings."""
    for name in [name for name in os.environ if name.startswith("TERSELY_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tersely.toml").touch()
