"""The proxy and the server, driven by the official Python client in both revisions."""

import json
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import anyio
import pytest
from binary import HERE, TERSELY, tersely, unpack
from mcp import Client, MCPError, StdioServerParameters, types
from mcp_peer import KEY, issues

pytestmark = pytest.mark.anyio
REVISIONS = {"legacy": "2025-11-25", "auto": "2026-07-28"}
in_both_revisions = pytest.mark.parametrize("mode", REVISIONS)
PEER = [sys.executable, str(HERE / "mcp_peer.py")]


def client(*arguments, mode="auto", key=KEY, **options):
    command = StdioServerParameters(command=TERSELY, args=["mcp", *arguments], env={"KEY": key})
    return Client(command, mode=mode, read_timeout_seconds=60, **options)


def named(name):
    return types.Implementation(name=name, version="1")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def remote_peer(answers, port=None):
    port = port or free_port()
    with subprocess.Popen([*PEER, str(port), answers]) as peer:
        try:
            while peer.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.05)
            yield ["--url", f"http://127.0.0.1:{port}/mcp?key={KEY}", "--bearer-env", "KEY"]
        finally:
            peer.kill()


@pytest.fixture(params=["stdio", "events", "json"])
def peer(request, project):
    if request.param == "stdio":
        yield ["--", *PEER]
    else:
        with remote_peer(request.param) as flags:
            yield flags


streaming = pytest.mark.parametrize("peer", ["stdio", "events"], indirect=True)


@in_both_revisions
async def test_structured_results_are_packed_and_paged(peer, mode):
    async with client("wrap", "--budget", "600", *peer, mode=mode, client_info=named("claude-code")) as proxy:
        assert proxy.protocol_version == REVISIONS[mode]
        tools = {tool.name: tool for tool in (await proxy.list_tools()).tools}
        assert list(tools) == ["search", "work", "ask", "tersely_more"]
        assert tools["search"].output_schema is None
        result = await proxy.call_tool("search", {"count": 30, "region": " süd\n"})
        assert result.structured_content is None
        assert [unpack(part.text) for part in result.content] == [{"result": issues(30)}]

        data, notice = (await proxy.call_tool("search", {"count": 400})).content
        rows = unpack(data.text)["result"]
        assert f"{len(rows)} of 400 rows" in notice.text
        while "Next: " in notice.text:
            data, notice = (
                await proxy.call_tool("tersely_more", json.loads(notice.text.split("tersely_more")[1]))
            ).content
            rows += unpack(data.text)
        assert rows == issues(400)
    recorded = json.loads(tersely("stats", "--json"))["rows"]
    assert {(row["server"], row["outcome"]) for row in recorded} >= {("peer", "packed"), ("peer", "more")}


@in_both_revisions
@pytest.mark.parametrize(
    ("name", "flags", "is_packed"),
    [("claude-code", ["--keep-structured"], True), ("my-agent", [], True), ("codex-mcp-client", [], False)],
)
async def test_a_program_keeps_structured_content(mode, name, flags, is_packed):
    async with client("wrap", *flags, "--", *PEER, mode=mode, client_info=named(name)) as proxy:
        assert (await proxy.list_tools()).tools[0].output_schema is not None
        result = await proxy.call_tool("search", {"count": 30})
    assert result.structured_content == {"result": issues(30)}
    assert result.content[0].text.startswith("# packed") == is_packed


@streaming
@in_both_revisions
async def test_progress_and_cancellation_pass(peer, mode):
    async with client("wrap", *peer, mode=mode) as proxy:
        with anyio.CancelScope() as call:

            async def cancel(progress, total, message):
                assert (progress, total, message) == (1, 2, "begun")
                call.cancel()

            await proxy.call_tool("work", progress_callback=cancel)
        with anyio.fail_after(60):
            while not await anyio.Path("cancelled").exists():
                await anyio.sleep(0.02)
        assert not (await proxy.call_tool("search", {"count": 1})).is_error


@streaming
async def test_a_request_of_the_server_reaches_the_client(peer):
    async def choose(context, params):
        return types.ElicitResult(action="accept", content={"colour": params.message[:5]})

    async with client("wrap", *peer, mode="legacy", elicitation_callback=choose) as proxy:
        assert (await proxy.call_tool("ask")).content[0].text == "Which"


async def test_a_remote_server_that_is_down_gives_errors_and_after_its_restart_results(capfd):
    port = free_port()
    first = remote_peer("events", port)
    async with client("wrap", *first.__enter__(), mode="legacy") as proxy:
        first.__exit__(None, None, None)
        with pytest.raises(MCPError, match=r"can't reach 127\.0\.0\.1: Connection refused") as failure:
            await proxy.call_tool("search", {"count": 1})
        with remote_peer("events", port):
            assert not (await proxy.call_tool("search", {"count": 1})).is_error
    assert KEY not in str(failure.value) + capfd.readouterr().err


async def test_a_session_is_renewed_when_its_loss_is_answered_with_400():
    sessions = []

    class Forgetful(BaseHTTPRequestHandler):
        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["content-length"])))
            status, answer = 200, {"result": {}}
            if message["method"] == "initialize":
                sessions.append(f"s{len(sessions)}")
                info = {"name": "forgetful", "version": "1"}
                answer = {"result": {"protocolVersion": "2025-11-25", "capabilities": {}, "serverInfo": info}}
            elif message["method"] == "ping" and self.headers["mcp-session-id"] == "s0":
                status, answer = 400, {"error": {"code": -32000, "message": "No valid session ID provided"}}
            self.send_response(status if "id" in message else 202)
            self.send_header("mcp-session-id", sessions[-1])
            self.end_headers()
            if "id" in message:
                self.wfile.write(json.dumps({"jsonrpc": "2.0", "id": message["id"], **answer}).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Forgetful) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        async with client("wrap", "--url", f"http://127.0.0.1:{server.server_port}", mode="legacy") as proxy:
            await proxy.send_ping()
        server.shutdown()
    assert sessions == ["s0", "s1"]


def test_a_wrong_key_is_an_error_that_shows_no_key(monkeypatch):
    monkeypatch.setenv("KEY", "sk-wrong")
    with remote_peer("json") as flags:
        answer = tersely("mcp", "wrap", *flags, stdin='{"jsonrpc":"2.0","id":1,"method":"ping"}')
    assert "127.0.0.1 answered 401 Unauthorized" in json.loads(answer)["error"]["message"]
    assert "sk-" not in answer


@in_both_revisions
async def test_two_agents_exchange_a_note_and_a_reply(mode):
    async def text(agent, tool, **arguments):
        result = await agent.call_tool(tool, arguments)
        assert not result.is_error, result
        return result.content[0].text

    async with client("--as", "ann", mode=mode) as ann, client("--as", "bob", mode=mode) as bob:
        assert ann.protocol_version == REVISIONS[mode]

        async def answer():
            mail = await text(bob, "receive", wait=30)
            await text(bob, "send", reply_to=mail.split("[")[1].split("]")[0], text="T-7 done")

        async with anyio.create_task_group() as tasks:
            tasks.start_soon(answer)
            await text(ann, "send", to="bob", topic="login", text="T-7 done?")
            assert (await text(ann, "receive", wait=30)).endswith("> T-7 done")
        guides = (await ann.list_resources()).resources
        assert [guide.name for guide in guides] == [prompt.name for prompt in (await ann.list_prompts()).prompts]
        assert "A2AL" in (await ann.read_resource(guides[0].uri)).contents[0].text


async def test_a_workflow_reports_its_steps_as_progress():
    await anyio.Path("Makefile").write_text("build:\n\ttouch built\n")
    steps = []

    async def note(progress, total, message):
        steps.append(message)

    async with client("--as", "ann") as ann:
        result = await ann.call_tool("run", {"program": "project.build()"}, progress_callback=note)
    assert (result.is_error, steps, Path("built").exists()) == (False, ["$ make build"], True)
