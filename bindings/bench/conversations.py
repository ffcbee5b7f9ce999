"""Sets Tersely beside Headroom's lossless mode, on the same conversations and in one run.

    pip install ./bindings/python 'headroom-ai[proxy]'
    python bindings/bench/conversations.py FOLDER...

A .json file is the body of a request to OpenAI's Chat Completions or Anthropic's Messages. A .txt file is one tool result.
Each request goes through both proxies to a server on loopback, and the tool results that arrive there are counted.
"""

import json
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, Request, build_opener

import tersely

START_SECONDS = 120
received: list[str] = []


class Provider(BaseHTTPRequestHandler):
    """Keeps each body, and answers in a form that passes for both APIs."""

    def do_POST(self) -> None:
        received.append(self.rfile.read(int(self.headers["content-length"])).decode())
        message = {"role": "assistant", "content": [{"type": "text", "text": "ok"}]}
        body = json.dumps({**message, "choices": [{"message": {**message, "content": "ok"}}], "usage": {}}).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: Any) -> None:
        pass


@contextmanager
def proxy(command: list[str]) -> Iterator[str]:
    """Runs a command whose last argument is a free port, and gives its URL."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    with tempfile.TemporaryDirectory() as home:
        quiet = {"HEADROOM_OFFLINE": "1", "HEADROOM_TELEMETRY": "off", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
        kept = {name: os.environ[name] for name in ("PATH", "TIKTOKEN_CACHE_DIR") if name in os.environ}
        process = subprocess.Popen(
            [*command, str(port)], env={**kept, **quiet, "HOME": home}, stdout=subprocess.DEVNULL
        )
        try:
            wait_for(port, process)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()
            process.wait()


def wait_for(port: int, process: "subprocess.Popen[bytes]") -> None:
    deadline = time.monotonic() + START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.1)
    sys.exit(f"{process.args!r} didn't start")


def request_in(file: Path) -> str:
    text = file.read_text(encoding="utf-8")
    if file.suffix == ".json":
        return text
    call = {"id": "c1", "type": "function", "function": {"name": "shell", "arguments": '{"command": "make report"}'}}
    messages = [
        {"role": "user", "content": "Run the report."},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": text},
    ]
    return json.dumps({"model": "gpt-4o", "messages": messages})


def sent_through(url: str, body: str) -> str:
    path = "/v1/messages" if '"tool_use_id"' in body else "/v1/chat/completions"
    headers = {"content-type": "application/json", "x-api-key": "dummy", "anthropic-version": "2023-06-01"}
    received.clear()
    build_opener(ProxyHandler({})).open(Request(url + path, body.encode(), headers)).close()
    return received[-1]


def result_tokens(body: str) -> int:
    return tersely.shrink_with_saving(body, skip="*").saving.before


def main(folders: list[str]) -> None:
    provider = HTTPServer(("127.0.0.1", 0), Provider)
    threading.Thread(target=provider.serve_forever, daemon=True).start()
    upstream = f"http://127.0.0.1:{provider.server_port}"

    # In its default mode, Headroom rewrites only the newest turn, which would leave most of a whole conversation as it is.
    headroom = ["headroom", "proxy", "--lossless", "--mode", "token", "--stateless", "--no-cache", "--no-rate-limit"]
    headroom += ["--anthropic-api-url", upstream, "--openai-api-url", upstream]
    commands = {
        f"Tersely {tersely.__version__}": ["tersely", "gateway", "--no-ledger", "--upstream", upstream, "--listen"],
        # Without this flag it deletes the text of each file that was edited later, even in its lossless mode.
        f"Headroom {version('headroom-ai')}": [*headroom, "--no-read-lifecycle", "--port"],
        "the same, deleting stale reads": [*headroom, "--port"],
    }

    with ExitStack() as stack:
        urls = [stack.enter_context(proxy(command)) for command in commands.values()]
        print(f"| folder | files | tokens | {' | '.join(commands)} |")
        for folder in folders:
            files = sorted(file for file in Path(folder).iterdir() if file.suffix in (".json", ".txt"))
            bodies = [request_in(file) for file in files]
            before = sum(map(result_tokens, bodies))
            after = [sum(result_tokens(sent_through(url, body)) for body in bodies) for url in urls]
            ratios = " | ".join(f"{tokens:,} ({tokens / before:.3f})" for tokens in after)
            print(f"| {Path(folder).name} | {len(files)} | {before:,} | {ratios} |")


if __name__ == "__main__":
    main(sys.argv[1:] or sys.exit(__doc__))
