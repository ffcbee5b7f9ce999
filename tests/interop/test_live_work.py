"""Live agents that use tools, delegate, and serve workflows, against a scripted model."""

import json
import os
import re
import signal
import subprocess
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest
from binary import HERE, TERSELY, tersely
from provider import REASONING, refuses, says
from test_models import KEY, NOTE, in_each_api, mail, run, start

FILESYSTEM = str(HERE / "node_modules/.bin/mcp-server-filesystem")
EVERYTHING = str(HERE / "node_modules/.bin/mcp-server-everything")


@pytest.fixture(autouse=True)
def team(project, monkeypatch):
    monkeypatch.setenv("KEY", KEY)
    for name in "ann", "bot", "scout":
        tersely("agent", "add", name)


def command(verb, to=None, body=None, **fields):
    pairs = [{"key": key, "value": value} for key, value in fields.items()]
    return ("send_command", {"to": to, "command": verb, "fields": pairs, "body": body})


def configure(**servers):
    Path("mcp.json").write_text(json.dumps({"mcpServers": servers}) + " // a comment")
    return "--mcp-config", "mcp.json"


def received(name):
    (line,) = tersely("recv", name, "--json", "--ack").splitlines()
    return json.loads(line)


@contextmanager
def running(provider, name, *arguments):
    with start(provider, "agent", "run", name, *arguments) as agent:
        try:
            yield agent
        finally:
            agent.terminate()


@in_each_api
def test_a_model_reads_rewritten_results_of_a_real_server(provider, api):
    Path("data").mkdir()
    for number in range(30):
        Path(f"data/report-{number}.txt").touch()
    config = configure(files={"command": FILESYSTEM, "args": ["${DATA:-data}"]})
    provider.script = [
        says(calls=[("files__read_text_file", {"path": "absent"})]),
        says(calls=[("files__directory_tree", {"path": "."})]),
        says(calls=[command("DONE", count=30)]),
    ]
    task = tersely("send", "ann->bot:DO:task:count").strip()
    run(provider, "agent", "run", "bot", *config, "--max-turns", "3", api=api)

    assert mail("ann") == [f"bot→ann:DONE:count:30|ref:{task}"]
    last = provider.requests[-1].json
    turns = last.get("messages") or last["input"]
    assert "the tool failed: ENOENT" in json.dumps(turns)
    result = json.dumps(turns[-1])
    assert "30 rows" in result
    assert result.count("file") < 5
    if api == "openai-responses":
        assert (turns[-3], turns[-1]["call_id"], last["store"]) == (REASONING, "c0", False)


def test_calls_spend_the_budget_and_a_server_never_gets_the_models_key(provider):
    config = configure(all={"command": EVERYTHING, "env": {"GIVEN": "to the server"}})
    provider.script = [says(calls=[("all__get-env", {})])]
    tersely("send", "ann->bot:DO:task:loop")
    output = run(provider, "agent", "run", "bot", *config, "--max-turns", "3")

    assert ("--max-turns is spent" in output, output.count("calling all__get-env")) == (True, 2)
    assert b"to the server" in provider.requests[-1].body
    assert KEY.encode() not in provider.requests[-1].body
    assert len(mail("bot")) == 1


@pytest.mark.parametrize(
    ("entry", "error"),
    [
        ({"command": "absent-server"}, "`bad` doesn't start"),
        ({"command": "x", "args": ["${UNSET_VARIABLE}"]}, "UNSET_VARIABLE is not set"),
        ({"args": KEY}, "line 1, column"),
        ({}, "neither `command` nor `url`"),
    ],
)
def test_a_bad_server_is_named(provider, entry, error):
    assert error in run(provider, "agent", "run", "bot", *configure(bad=entry), status=1)


def test_an_error_that_every_message_would_get_leaves_the_mail(provider):
    for number in range(3):
        tersely("send", f"ann->bot:DO:task:t{number}")
    provider.script = [refuses(400, "Function tools are not supported here. Please use /v1/responses instead.")]
    assert "--api openai-responses" in run(provider, "agent", "run", "bot", status=1)
    assert (len(mail("bot")), tersely("dead", "list", "--json")) == (3, "")


def test_a_step_fails_with_the_cause_once_its_message_is_dead(provider):
    Path("tersely.toml").write_text("[bus]\nmax-attempts = 1\n")

    def answer(handler):
        is_refused = b"huge" in handler.server.requests[-1].body
        (refuses(400, "the prompt is too long") if is_refused else says(calls=[NOTE]))(handler)

    provider.script = [answer]
    with running(provider, "bot"):
        asking = [TERSELY, "run", 'bot.read("huge")']
        failed = subprocess.run(asking, capture_output=True, text=True, timeout=60, check=False)
        assert failed.returncode == 1
        assert re.search("is a dead letter for bot: .*too long", failed.stdout)
        assert "T-7 done" in tersely("run", 'bot.read("small")')


@pytest.mark.parametrize("to", [None, "ann"])
def test_a_planner_keeps_its_task_forwards_a_long_payload_and_answers_its_caller(provider, to):
    payload = "\n".join(f"finding {number}: the tide was {number * 7} cm" for number in range(1900))
    task = tersely("send", "ann->bot:DO:task:survey-the-tides").strip()
    provider.script = [says(calls=[command("DO", to="scout", task="measure")])]
    run(provider, "agent", "run", "bot", "--max-turns", "1")

    order = received("scout")["id"]
    findings = tersely("send", "--from", "scout", "--reply-to", order, stdin=f"DONE:task:measure\n---\n{payload}")
    findings = findings.strip()
    provider.script = [says(calls=[command("REQ", to="scout", task="confirm")])]
    run(provider, "agent", "run", "bot", "--max-turns", "1")

    tersely("send", "--from", "scout", "--reply-to", received("scout")["id"], "RES:confirmed:T")
    provider.script = [
        says(calls=[("read_message", {"id": findings, "page": 2})]),
        says(calls=[("forward_message", {"id": findings, "to": to, "command": "DONE", "text": "confirmed"})]),
    ]
    run(provider, "agent", "run", "bot", "--max-turns", "2")

    prompt = provider.requests[-2].json["messages"][1]["content"]
    assert f"Your task, still open:\n[{task}] from ann" in prompt
    assert re.search(rf"\[{findings}\] from scout.*left out, \d+ tokens", prompt)
    assert len(prompt) < 2000
    assert "finding 1500:" in provider.requests[-1].json["messages"][-1]["content"]

    answer = received("ann")["text"]
    assert answer.startswith(f"bot→ann:DONE:note:confirmed|task:measure|ref:{task}")
    assert answer.endswith(payload)
    assert json.loads(tersely("tasks", "--json").splitlines()[0])["state"] == "done"


@pytest.mark.parametrize(
    ("task", "result", "verb"),
    [
        ("from=ann; to=bot; date=2026-12-31; topic=launch\nPlease plan the launch.", "DONE:x:1", "DONE"),
        ("ann->bot:DO:task:plan", "Found 42. Anything else?", "DONE"),
        ("ann->bot:REQ:what:plan", "DONE:x:1", "DATA"),
    ],
)
def test_an_answer_after_a_delegation_goes_to_who_asked(provider, task, result, verb):
    asked = tersely("send", stdin=task).strip()
    provider.script = [says(calls=[command("DO", to="scout", task="find")]), says(calls=[command(verb, plan="go")])]
    run(provider, "agent", "run", "bot", "--max-turns", "1")
    tersely("send", "--from", "scout", "--reply-to", received("scout")["id"], result)
    run(provider, "agent", "run", "bot", "--max-turns", "1")
    assert mail("ann") == [f"bot→ann:{verb}:plan:go|ref:{asked}"]


def test_agents_are_objects_whose_replies_have_properties(provider):
    def answer(handler):
        prompt = handler.server.requests[-1].json["messages"][1]["content"]
        if "task:write" in prompt:
            reply = command("DONE", body="|".join(re.findall("forty-two|sources: 3", prompt)))
        elif "task:count" in prompt:
            reply = command("DONE", found="many", sources=3)
        else:
            reply = command("DONE", answer="forty-two")
        says(calls=[reply])(handler)

    provider.script = [answer]
    with running(provider, "bot"), running(provider, "scout"):
        assert tersely("run", 'scout.research("a") > bot.write()') == "forty-two\n"
        assert tersely("run", 'r := scout.research("a"); exec("echo $r", r.answer)') == "forty-two forty-two\n"
        assert tersely("run", "--agent", "bot", 'think("a").answer') == "forty-two\n"
        assert tersely("run", "both := Promise.all(scout.ask(), bot.count()); both.1.sources") == "3\n"
        assert tersely("run", "both > bot.write()") == "forty-two|sources: 3\n"
    typo = subprocess.run([TERSELY, "run", "scuot.ask()"], capture_output=True, text=True, check=False)
    assert "did you mean `scout.ask`?" in typo.stderr


def test_the_example_team_finishes_although_its_researcher_is_killed(provider, monkeypatch):
    is_halfway = threading.Event()

    def answer(handler):
        request = json.loads(handler.server.requests[-1].body)
        role = request["messages"][0]["content"]
        last = request["messages"][-1]
        if "You plan." in role:
            call = command("DONE", body="Look up the log of 3 March.")
        elif "You write." in role:
            call = command("DONE", body="Sorry: " + re.search("the bow ramp would not close", last["content"])[0])
        elif last["role"] != "tool":
            assert "Look up the log of 3 March." in last["content"]
            call = ("notes__read_text_file", {"path": "harbour.log"})
        elif not is_halfway.is_set():
            is_halfway.set()
            return
        else:
            call = command("DONE", body=last["content"])
        says(calls=[call])(handler)

    provider.script = [answer]
    monkeypatch.setenv("PATH", f"{Path(TERSELY).parent}{os.pathsep}{os.environ['PATH']}")
    # The example works below TMPDIR, so npx finds the server that is installed here.
    Path("node_modules").symlink_to(HERE / "node_modules")
    Path("package.json").write_text("{}")
    monkeypatch.setenv("TMPDIR", str(Path.cwd()))
    monkeypatch.setenv("npm_config_offline", "true")
    example = [HERE / "../../examples/team/run", "--model", "m", "--base-url", provider.url]
    with subprocess.Popen(example, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as team:
        try:
            started = next(filter(None, (re.match(r"researcher is process (\d+)", line) for line in team.stderr)))
            assert is_halfway.wait(120)
            os.kill(int(started[1]), signal.SIGKILL)
            output, log = team.communicate(timeout=120)
        finally:
            team.terminate()
    assert (team.returncode, output) == (0, "Sorry: the bow ramp would not close\n"), log


def test_waiting_runs_are_listed_and_cancelled_and_a_method_is_enabled():
    waiting = subprocess.run([TERSELY, "run", "--json", 'docs("a")'], capture_output=True, text=True, check=False)
    task = json.loads(waiting.stdout)["tasks"][0]["id"]
    assert re.search(rf'{task} .* docs\("a"\)', tersely("resume"))
    assert json.loads(tersely("run", "--list", "--json"))["tasks"] == [task]
    tersely("run", "--cancel", task)
    assert tersely("run", "--list") == ""

    tersely("run", "ACL.undef(exec)")
    assert tersely("run", "--enable", "exec", 'exec("echo on")') == "on\n"
