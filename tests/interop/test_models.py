"""Live agents and evaluations, against a scripted model."""

import json
import shutil
import subprocess
import threading
from pathlib import Path

import pytest
from binary import HERE, TERSELY, tersely
from provider import hangs_up, refuses, says

KEY = "sk-test-9"
in_each_api = pytest.mark.parametrize("api", ["openai", "openai-responses", "anthropic"])
NOTE = ("send_note", {"to": None, "text": "T-7 done", "status": "done", "refs": None})


@pytest.fixture(autouse=True)
def team(project, monkeypatch):
    monkeypatch.setenv("KEY", KEY)
    for name in "ann", "bot":
        tersely("agent", "add", name)


def start(provider, *arguments, api="openai"):
    model = ["--model", "m", "--base-url", provider.url, "--api", api, "--key-env", "KEY"]
    return subprocess.Popen([TERSELY, *arguments, *model], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def run(provider, *arguments, api="openai", status=0):
    process = start(provider, *arguments, api=api)
    output = "".join(process.communicate(timeout=60))
    assert (process.returncode, KEY in output) == (status, False), output
    return output


def mail(name):
    return [json.loads(line)["text"] for line in tersely("recv", name, "--json").splitlines()]


@in_each_api
def test_an_agent_reads_and_sends_both_dialects_and_mends_a_bad_call(provider, api):
    done = {"to": None, "command": "DONE", "fields": [{"key": "task", "value": "build"}], "body": None}
    provider.script = [
        says(calls=[("no_reply", {})]),
        says(calls=[("send_command", {**done, "to": "anne"})]),
        says(calls=[("send_command", done)]),
        says(calls=[NOTE]),
    ]
    Path("prompt.md").write_text("You build things.")
    command = tersely("send", "ann->bot:DO:task:build").strip()
    note = tersely("send", "--from", "ann", "--to", "bot", "--topic", "login", "T-7 AC?").strip()
    assert "4 turns and 428 tokens" in run(
        provider, "agent", "run", "bot", "--max-turns", "4", "--prompt", "prompt.md", api=api
    )
    first, second = mail("ann")
    assert first == f"bot→ann:DONE:task:build|ref:{command}"
    assert f"in-reply-to={note}" in second
    assert second.endswith("\nT-7 done")
    assert mail("bot") == []
    asked = [json.dumps(request.json) for request in provider.requests]
    assert all(
        text in asked[2] for text in ["You build things.", "> ann->bot:DO:task:build", "the nearest name is `ann`"]
    )
    assert "AC: acceptance criteria" in asked[3]
    assert "no_reply" not in asked[0]
    assert KEY in provider.requests[0].headers["x-api-key" if api == "anthropic" else "authorization"]
    assert json.loads(tersely("stats", "--json"))["usage"][0]["cached"] == 4 * 60


def test_retries_follow_the_provider_and_a_refusal_leaves_the_mail(provider):
    tersely("send", "ann->bot:DO:task:build")
    provider.script = [refuses(401, f"{KEY} is wrong")]
    assert "the API key is missing or wrong" in run(provider, "agent", "run", "bot", status=1)
    provider.script = [refuses(400, "Your credit balance is too low")]
    assert "credit balance" in run(provider, "agent", "run", "bot", status=1)
    assert (len(provider.requests), len(mail("bot"))) == (2, 1)
    provider.script = [
        refuses(429, retry_after="0.2"),
        hangs_up,
        refuses(529),
        refuses(200, "overloaded"),
        refuses(400, "no tool_choice"),
        says(calls=[NOTE]),
    ]
    assert "answered 429: no; trying again in 0.2 s" in run(provider, "agent", "run", "bot", "--max-turns", "1")
    assert ["tool_choice" in request.json for request in provider.requests] == [True] * 7 + [False]
    assert (len(mail("ann")), mail("bot")) == (1, [])


def test_an_agent_that_is_killed_before_it_acknowledges_sends_each_answer_once(provider):
    tersely("send", "ann->bot:DO:task:build")
    is_thinking = threading.Event()
    provider.script = [says(calls=[NOTE, ("absent", {})]), lambda _: is_thinking.set()]
    with start(provider, "agent", "run", "bot") as agent:
        assert is_thinking.wait(60)
        agent.kill()
    provider.script = [says(calls=[NOTE, ("send_note", {"text": "T-8 done"})])]
    run(provider, "agent", "run", "bot", "--max-turns", "1")
    assert b"you have already sent" in provider.requests[-1].body
    assert ([text.splitlines()[1] for text in mail("ann")], mail("bot")) == (["T-7 done", "T-8 done"], [])


def test_two_agents_do_not_talk_for_ever(provider):
    provider.script = [says(calls=[NOTE])]
    tersely("send", "--from", "ann", "--to", "bot", "--topic", "t", "hello")
    with start(provider, "agent", "run", "ann", "--max-replies", "3") as ann:
        assert "--max-total-tokens is spent" in run(provider, "agent", "run", "bot", "--max-total-tokens", "300")
        assert any("its limit of 3 messages" in line for line in ann.stderr)
        ann.terminate()
    assert (len(provider.requests), ann.returncode) == (5, 0)
    assert provider.requests[0].json["tools"][-1]["function"]["name"] == "no_reply"
    assert provider.requests[-1].json["max_completion_tokens"] == 300 - 2 * 107


@in_each_api
def test_an_evaluation_resumes_and_reports_the_providers_tokens(provider, api):
    Path("data").mkdir()
    shutil.copy(HERE / "../../examples/deployments.json", "data")
    provider.script = [says("1: ?"), refuses(403, "out of credit")]
    assert "out of credit" in run(provider, "eval", "data", "--jobs", "1", api=api, status=1)
    provider.script = [says("1: ?")]
    output = run(provider, "eval", "data", "--json", api=api)
    assert ("Asking 2 of 3 tasks" in output, len(provider.requests)) == (True, 4)
    report = json.loads(output.splitlines()[0])
    assert [(score["form"], score["right"], score["input"], score["output"]) for score in report["forms"]] == [
        (form, 0, 100, 7) for form in ("json", "plain", "full")
    ]
