"""Has a real model read and send both dialects, through each API. It is not among the default tests.

It checks that each answer is valid and linked to its mail, and not that it is wise.

Start llama.cpp's server with a model and a chat template that can call tools, and give this its address:

    llama-server -m MODEL.gguf --host 127.0.0.1 -c 8192 --jinja --temp 0.2
    python tests/interop/local_model.py http://127.0.0.1:8080
"""

import json
import os
import sys
import tempfile
from pathlib import Path

from binary import tersely

# The mail, and the example that a very small model needs to call a tool.
CASES = {
    "ail": (
        "ann->bot:DO:task:build|branch:main",
        {
            "name": "send_command",
            "arguments": {"to": None, "command": "DONE", "fields": [{"key": "task", "value": "lint"}], "body": None},
        },
    ),
    "a2al": (
        "from=ann; to=bot; date=2026-05-13; topic=login\nT-7 done?",
        {"name": "send_note", "arguments": {"to": None, "text": "T-2 done", "status": "done", "refs": None}},
    ),
}


def exchange(url, api, dialect):
    mail, example = CASES[dialect]
    Path("prompt.md").write_text(
        "You have done all that you were asked to. Tell the sender so, and name what the mail names. "
        f"Begin your reply with <tool_call>, as in this example:\n<tool_call>\n{json.dumps(example)}\n</tool_call>"
    )
    for name in "ann", "bot":
        tersely("agent", "add", name)
    sent = tersely("send", mail).strip()
    model = ["--model", "local", "--base-url", url, "--api", api, "--max-output", "100"]
    tersely("agent", "run", "bot", *model, "--dialect", dialect, "--prompt", "prompt.md", "--max-turns", "1")
    answer = json.loads(tersely("recv", "ann", "--json"))["text"]
    print(f"{api}, {dialect}:\n  {mail!r}\n  {answer!r}", flush=True)
    tersely("check", "--dialect", dialect, stdin=answer)
    assert sent in answer


if __name__ == "__main__":
    for api in "openai", "openai-responses", "anthropic":
        for dialect in CASES:
            with tempfile.TemporaryDirectory() as folder:
                os.chdir(folder)
                exchange(sys.argv[1], api, dialect)
