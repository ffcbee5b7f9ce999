import asyncio
import dataclasses
import functools
import json
import signal
import socket
import subprocess
import sys
import sysconfig
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import tersely

COMMAND = str(Path(sysconfig.get_path("scripts")) / "tersely")


def command(*arguments):
    return subprocess.run([COMMAND, *arguments], capture_output=True, text=True, check=True).stdout


def awaited(test):
    return functools.wraps(test)(lambda: asyncio.run(asyncio.wait_for(test(), 60)))


async def team(bus):
    return await bus.add_agent("A", role="PM"), await bus.add_agent("B", groups=["pool"])


@awaited
async def test_a_handler_answers_fails_and_is_cancelled_without_loss():
    bus = tersely.Bus.memory(max_attempts=2, retry_delay=0)
    (a, b), has_begun = await team(bus), asyncio.Event()

    async def handle(mail):
        if mail.message["command"] == "DEL":
            raise KeyError("gone")
        if mail.message["command"] == "WAIT":
            has_begun.set()
            await asyncio.Future()
        await mail.reply({"command": "RES", "payload": {"n": mail.message["payload"]["n"] + 1}})

    serving = asyncio.create_task(b.serve(handle))
    assert (await a.request("PING", to="B")).message["command"] == "PONG"
    await a.send("A→B:DEL:x")
    assert (await a.request(f"REQ:n:{2**64}", to="<pool>")).message["payload"]["n"] == 2**64 + 1
    await a.send("A→B:WAIT")
    await has_begun.wait()
    serving.cancel()
    with pytest.raises(asyncio.CancelledError):
        await serving
    assert [(dead.text, dead.reason) for dead in await bus.dead_letters()] == [
        ("A→B:DEL:x", "failed 2 times: KeyError('gone')")
    ]
    async with b.inbox() as inbox:
        assert (await inbox.recv(0)).text == "A→B:WAIT"


@awaited
async def test_a_wait_leaves_the_loop_free_and_hears_the_command():
    bus = await tersely.Bus.open()
    a, b = await team(bus)
    async with b.inbox() as inbox:
        waiting = asyncio.create_task(inbox.recv())
        await asyncio.to_thread(command, "send", "A→B:DO:n:1")
        mail = await waiting
        assert (mail.sender, mail.recipients, mail.attempt, mail.time.tzname()) == ("A", ["B"], 1, "UTC")
        await mail.ack()
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(inbox.recv(), 0.05)
        sent = [await a.send({"header": {"to": "B", "topic": "t"}, "body": "merge?"}, key="k") for _ in range(2)]
        assert (sent[0].id, sent[1].repeat) == (sent[1].id, True)
        assert (await anext(aiter(inbox))).text.startswith("from=A(PM); to=B; date=")
    assert [letter.id for letter in await bus.log(unanswered=True)] == [
        json.loads(command("recv", "B", "--json"))["id"]
    ]
    await b.ack(sent[0].id)
    assert [agent.pending for agent in await bus.agents()] == [0, 0]


@awaited
async def test_refusals_are_exceptions_with_codes():
    bus = tersely.Bus.memory()
    a, b = await team(bus)
    for call, kind, code in [
        (a.send("A→Bb:NOP"), tersely.BusError, "unknown"),
        (a.send("B→A:NOP"), tersely.BusError, "forbidden"),
        (a.send("A→B:DO:a:1|a:2"), tersely.InputError, "duplicate-key"),
        (a.request("A→B:GET:x", timeout=0.01), TimeoutError, "timeout"),
        (a.inbox().recv(-1), tersely.InputError, "option"),
    ]:
        with pytest.raises(kind) as raised:
            await call
        assert raised.value.code == code
    await bus.remove_agent("B")
    with pytest.raises(tersely.BusError, match="no agent `B`"):
        await b.serve(print)


@awaited
async def test_a_wait_that_is_cancelled_on_a_busy_loop_takes_no_mail():
    for bus in [tersely.Bus.memory(max_attempts=1), await tersely.Bus.open(max_attempts=1)]:
        a, b = await team(bus)
        async with a.inbox() as own, b.inbox() as other:
            asking = asyncio.create_task(a.request("A→B:GET:x", timeout=None))
            question = await other.recv()
            await question.ack()
            for waiting, text in [(asking, f"B→A:RES:ref:{question.id}"), (None, "B→A:NOP")]:
                waiting = waiting or asyncio.create_task(own.recv())
                await asyncio.sleep(0.05)
                # The mail comes while this loop can't run.
                with ThreadPoolExecutor() as threads:
                    threads.submit(asyncio.run, b.send(text)).result()
                waiting.cancel()
                mail = await own.recv(30)
                assert dataclasses.asdict(mail)["text"] == text
                await mail.ack()


@awaited
async def test_a_plain_function_handles_mail_and_a_cancelled_helper_is_a_failure():
    bus, done = tersely.Bus.memory(max_attempts=1), asyncio.Event()
    (a, b), gone = await team(bus), asyncio.Future()
    gone.cancel() if sys.version_info >= (3, 11) else gone.set_exception(OSError())
    await a.send("A→B:DEL:x")
    await a.send("A→B:NOP")
    serving = asyncio.create_task(b.serve(lambda mail: done.set() if mail.text.endswith("NOP") else gone))
    await done.wait()
    assert [dead.text for dead in await bus.dead_letters()] == ["A→B:DEL:x"] and not serving.done()


def test_a_forked_child_opens_its_own_bus():
    program = """
import asyncio, os, tersely
async def add(name):
    await (await tersely.Bus.open()).add_agent(name)
asyncio.run(add("parent"))
asyncio.run(add("child")) if os.fork() == 0 else os.wait()
"""
    subprocess.run([sys.executable, "-c", program], timeout=60, check=True)
    assert "child" in command("agent", "list")


def test_a_program_ends_cleanly_while_it_still_waits():
    program = """
import asyncio, tersely
async def main():
    agent = await (await tersely.Bus.open()).add_agent("A")
    waits = [asyncio.create_task(agent.serve(print)), asyncio.create_task(agent.inbox().recv())]
    await asyncio.sleep(0.02)
asyncio.run(main())
"""
    quick = "import asyncio, tersely; asyncio.run(tersely.Bus.memory().add_agent('A'))"
    for own in [program] * 3 + [quick] * 20:
        done = subprocess.run(
            [sys.executable, "-X", "faulthandler", "-c", own], capture_output=True, text=True, timeout=60, check=False
        )
        assert (done.returncode, done.stderr) == (0, "")


def test_the_command_is_installed_and_names_itself():
    assert command("--version") == f"tersely {tersely.__version__}\n"
    assert subprocess.run([COMMAND, "pack", "absent.json"], capture_output=True, check=False).returncode == 1
    command("install", "cursor", "--as", "A")
    assert json.loads(Path(".cursor/mcp.json").read_text())["mcpServers"]["tersely"]["command"] in ["tersely", COMMAND]
    assert "starts, and lists" in command("doctor")


def test_ctrl_c_ends_the_command():
    def hear_interrupts():
        # A shell starts its background jobs deaf to Ctrl-C, and a child inherits that.
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    command = [COMMAND, "pack", "--stream"]
    with subprocess.Popen(command, preexec_fn=hear_interrupts, **pipes) as running:  # noqa: PLW1509
        running.stdin.write(b"1\n")
        running.stdin.flush()
        running.stdout.readline()
        running.send_signal(signal.SIGINT)
        assert running.wait(60) == -signal.SIGINT


@awaited
async def test_closing_a_bus_ends_its_waits_and_gives_back_its_mail():
    async with await tersely.Bus.open() as bus:
        a, b = await team(bus)
        serving, asking = asyncio.create_task(a.serve(print)), asyncio.create_task(a.request("A→B:GET:x"))
        inbox = b.inbox()
        held = await inbox.recv()
    assert (await serving, await inbox.recv()) == (None, None)
    for call in [asking, a.send("A→B:NOP")]:
        with pytest.raises(tersely.BusError, match="closed"):
            await call
    assert held.id in command("recv", "B")


@awaited
async def test_serving_runs_as_many_handlers_at_once_as_its_concurrency():
    bus = tersely.Bus.memory()
    a, b = await team(bus)
    # Each passes only when eight wait at once, which is more than asyncio's own threads on a small machine.
    all_at_once = threading.Barrier(8, timeout=30)

    def handle(mail):
        all_at_once.wait()
        return mail.reply("DONE")

    serving = asyncio.create_task(b.serve(handle, concurrency=8))
    replies = await asyncio.gather(*(a.request(f"DO:n:{n}", to="B") for n in range(16)))
    assert [reply.message["command"] for reply in replies] == ["DONE"] * 16
    await bus.close()
    await serving


@awaited
async def test_cancelling_concurrent_handlers_gives_their_messages_back():
    bus = tersely.Bus.memory(max_attempts=1)
    (a, b), began = await team(bus), asyncio.Queue()

    async def handle(mail):
        began.put_nowait(mail.id)
        await asyncio.Future()

    sent = [(await a.send(f"A→B:DO:n:{n}")).id for n in range(3)]
    serving = asyncio.create_task(b.serve(handle, concurrency=2))
    assert {await began.get(), await began.get()} == set(sent[:2])
    serving.cancel()
    with pytest.raises(asyncio.CancelledError):
        await serving

    async with b.inbox() as inbox:
        assert [(await inbox.recv()).id for _ in sent] == sent
    assert began.empty() and await bus.dead_letters() == []


@awaited
async def test_tasks_and_reservations_are_those_of_the_command():
    bus = await tersely.Bus.open()
    a, b = await team(bus)
    sent = await a.send("A→<pool>:DO:task:build")
    assert [(task.id, task.state, task.sender) for task in await bus.tasks()] == [(sent.id, "open", "A")]
    async with b.inbox() as inbox:
        await (await inbox.recv()).reply("DONE")
    assert [(task.state, task.holder) for task in await bus.tasks()] == [("done", "B")]
    assert await bus.tasks(unfinished=True) == []

    held = await a.reserve("src/**", Path("./README.md"), duration=60, reason="login")
    assert held == await bus.reservations() and "src/**" in command("reserve")
    with pytest.raises(tersely.BusError, match="login") as raised:
        await b.reserve("src/main.py")
    assert raised.value.code == "conflict"
    assert sorted(await a.release()) == ["README.md", "src/**"]
    assert [own.holder for own in await b.reserve("src/main.py")] == ["B"]


@awaited
async def test_a_message_is_not_given_back_while_its_handlers_thread_runs():
    a, b = await team(tersely.Bus.memory())
    has_begun, may_end = threading.Event(), threading.Event()
    await a.send("A→B:DO:x")
    serving = asyncio.create_task(b.serve(lambda _: (has_begun.set(), may_end.wait()), concurrency=2))
    await asyncio.to_thread(has_begun.wait)

    serving.cancel()
    async with b.inbox() as inbox:
        early = await inbox.recv(0.2)
        may_end.set()
        assert early is None and (await inbox.recv()).attempt == 2


def test_the_command_starts_itself_and_not_python_for_a_live_agents_tools():
    Path("mcp.json").write_text(json.dumps({"mcpServers": {"own": {"command": COMMAND, "args": ["mcp", "--as", "T"]}}}))
    with socket.create_server(("127.0.0.1", 0)) as model:
        flags = ["--model", "m", "--base-url", f"http://127.0.0.1:{model.getsockname()[1]}", "--mcp-config", "mcp.json"]
        with subprocess.Popen([COMMAND, "agent", "run", "B", *flags], stderr=subprocess.PIPE, text=True) as agent:
            said = next((line for line in agent.stderr if "own" in line), "")
            agent.terminate()
    assert said.startswith("own has ")
