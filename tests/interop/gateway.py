"""A gateway as a process, and a request for it."""

import http.client
import json
import os
import subprocess

from binary import HERE, TERSELY, tersely

KEY = "sk-test-9"
RESULT = (HERE / "../../examples/deployments.json").read_text()
CALL = {"name": "list", "arguments": "{}"}
MESSAGES = [
    {"role": "assistant", "tool_calls": [{"id": "c", "type": "function", "function": CALL}]},
    {"role": "tool", "tool_call_id": "c", "content": RESULT},
]
BODY = json.dumps({"messages": MESSAGES}).encode()


class Gateway:
    def __init__(self, upstream, *flags, **variables):
        command = [TERSELY, "gateway", "--upstream", upstream, "--listen", "0", *flags]
        self.process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env={**os.environ, **variables})
        self.greeting = self.process.stderr.readline()
        self.url = "http://" + self.greeting.split()[2].split("/")[2]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.process:
            self.process.kill()

    def send(self, path, body=None, **headers):
        connection = http.client.HTTPConnection(self.url.removeprefix("http://"), timeout=120)
        connection.request("POST" if body else "GET", path, body, {k.replace("_", "-"): v for k, v in headers.items()})
        return connection.getresponse()

    def stats(self, failures=()):
        """Stops it. Its log must have a line for each of these failures, and no other."""
        self.process.terminate()
        log = [line for line in self.process.stderr.read().splitlines() if not line.startswith("Listening")]
        assert self.process.wait() == 0
        assert len(log) == len(failures), log
        assert all(failure in line and KEY not in line for failure, line in zip(failures, log, strict=True)), log
        return json.loads(tersely("stats", "--json"))
