"""The binary under test, which `cargo test` has built, unless TERSELY_BINARY names another."""

import json
import os
import subprocess
from pathlib import Path

HERE = Path(__file__).parent
TERSELY = os.environ.get("TERSELY_BINARY", str((HERE / "../../target/debug/tersely").resolve()))


def tersely(*arguments, stdin=None):
    return subprocess.run([TERSELY, *arguments], input=stdin, capture_output=True, text=True, check=True).stdout


def unpack(text):
    assert text.startswith("# packed JSON")
    return json.loads(tersely("unpack", stdin=text))
