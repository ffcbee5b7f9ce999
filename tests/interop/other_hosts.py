"""Runs OpenCode and Copilot CLI through `tersely launch`. They are too large for CI.

npm install --prefix FOLDER opencode-ai@1.19.5 @github/copilot@1.0.102
python tests/interop/other_hosts.py FOLDER/node_modules/.bin
"""

import json
import sys
import tempfile
from pathlib import Path

from coding_task import NEW, OLD, SEARCH, TEST, check_run, does, launch, make_project
from provider import serving


def opencode(folder, url):
    file = {"filePath": str(folder / "app/cart.py")}
    steps = [
        ("bash", {"command": SEARCH, "description": "search"}),
        ("bash", {"command": TEST, "description": "test"}),
        ("read", file),
        ("edit", {**file, "oldString": OLD, "newString": NEW}),
        ("read", file),
    ]
    settings = {"provider": {"anthropic": {"options": {"baseURL": f"{url}/v1", "apiKey": "dummy"}}}}
    (folder / "app/opencode.json").write_text(json.dumps(settings))
    arguments = ["opencode", "run", "--model", "anthropic/claude-sonnet-4-6", "fix it"]
    return steps, arguments, {"OPENCODE_DISABLE_MODELS_FETCH": "1", "OPENCODE_DISABLE_AUTOUPDATE": "1"}


def copilot(folder, url):
    file = {"path": str(folder / "app/cart.py")}
    steps = [
        ("bash", {"command": SEARCH, "description": "search"}),
        ("bash", {"command": TEST, "description": "test"}),
        ("view", file),
        ("edit", {**file, "old_str": OLD, "new_str": NEW}),
        ("view", file),
    ]
    variables = {
        "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
        "COPILOT_PROVIDER_API_KEY": "dummy",
        "COPILOT_MODEL": "gpt-4.1",
        "COPILOT_OFFLINE": "true",
    }
    return steps, ["copilot", "-p", "fix it", "--allow-all-tools", "--allow-all-paths"], variables


for host in [opencode, copilot]:
    with tempfile.TemporaryDirectory() as name, serving() as provider:
        folder = Path(name)
        make_project(folder / "app")
        steps, arguments, variables = host(folder, provider.url)
        provider.script = [does(steps)]
        ran = launch(folder, provider, arguments, variables, sys.argv[1])
        check_run(folder, provider, ran)
        print(host.__name__, ran.stderr.splitlines()[-1])
