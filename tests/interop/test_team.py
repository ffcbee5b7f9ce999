"""The real Claude Code, Codex and Gemini CLI as members of a team, with nobody there to approve a tool."""

import json
import subprocess

import pytest
from binary import TERSELY
from coding_task import NEW, OLD, SOURCE, does, launch, make_project, results_in

NOTE = {"to": "planner", "topic": "login", "text": "T-7 done"}
CALLS = [("receive", {}), ("send", NOTE), ("run", {"program": "ship"})]


def tersely(folder, *words):
    clean = {"HOME": str(folder / "home"), "PATH": "/usr/bin:/bin"}
    ran = subprocess.run([TERSELY, *words], cwd=folder / "app", env=clean, capture_output=True, text=True, check=True)
    return ran.stdout


def set_up(folder, host):
    make_project(folder / "app")
    (folder / "app/Makefile").write_text("ship:\n\ttouch shipped\n")
    (folder / "home").mkdir()
    tersely(folder, "install", host)
    for name in ["planner", host]:
        tersely(folder, "agent", "add", name)


def results_of(provider):
    return max((results_in(request.json) for request in provider.requests if request.body), key=len)


def claude(folder, url):
    trust = {"projects": {str(folder / "app"): {"hasTrustDialogAccepted": True}}}
    (folder / "home/.claude.json").write_text(json.dumps(trust))
    steps = [(f"mcp__tersely__{tool}", arguments) for tool, arguments in CALLS]
    variables = {
        "ANTHROPIC_API_KEY": "dummy",
        "ANTHROPIC_BASE_URL": url,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }
    return steps, ["claude", "-p", "work", "--model", "claude-sonnet-4-6"], variables


def codex(folder, url):
    (folder / "home/.codex").mkdir()
    settings = f'openai_base_url = "{url}/v1"\n[projects."{folder / "app"}"]\ntrust_level = "trusted"\n'
    (folder / "home/.codex/config.toml").write_text(settings)
    steps = [("exec", f"text(await tools.mcp__tersely__{tool}({json.dumps(given)}))") for tool, given in CALLS]
    return steps, ["codex", "exec", "-c", "analytics.enabled=false", "work"], {"CODEX_API_KEY": "dummy"}


def gemini(folder, url):
    (folder / "home/.gemini").mkdir()
    (folder / "home/.gemini/settings.json").write_text(json.dumps({"privacy": {"usageStatisticsEnabled": False}}))
    steps = [(f"mcp_tersely_{tool}", arguments) for tool, arguments in CALLS]
    variables = {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": url, "GEMINI_CLI_TRUST_WORKSPACE": "true"}
    return steps, ["gemini", "-p", "work", "--model", "gemini-2.5-pro"], variables


@pytest.mark.parametrize("host", [claude, codex, gemini])
def test_an_unattended_host_uses_mail_and_may_not_run(project, provider, host):
    set_up(project, host.__name__)
    tersely(project, "send", f"planner->{host.__name__}:DO:task:login")
    steps, arguments, variables = host(project, provider.url)
    provider.script = [does(steps)]
    ran = launch(project, provider, arguments, variables)

    assert ran.returncode == 0, ran.stdout + ran.stderr
    received, sent, _ = results_of(provider)
    assert "DO:task:login" in received and "Sent as" in sent, (received, sent)
    assert "T-7 done" in tersely(project, "recv", "planner")
    assert not (project / "app/shipped").exists()


def test_a_second_window_of_claude_code_has_its_own_name_and_is_warned_before_an_edit(project, provider):
    set_up(project, "claude")
    _, arguments, variables = claude(project, provider.url)
    file = {"file_path": str(project / "app/cart.py")}
    steps = [
        ("mcp__tersely__send", {**NOTE, "to": "claude-2"}),
        ("Read", file),
        ("Edit", {**file, "old_string": OLD, "new_string": NEW}),
    ]
    provider.script = [does(steps)]

    # The first window's server has a parent of its own, as under another Claude Code.
    first = ["sh", "-c", f"'{TERSELY}' mcp --installed --as claude; true"]
    clean = {"HOME": str(project / "home")}
    with subprocess.Popen(first, cwd="app", env=clean, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as window:
        window.stdin.write(b'{"jsonrpc":"2.0","id":1,"method":"ping"}\n')
        window.stdin.flush()
        window.stdout.readline()
        tersely(project, "reserve", "*.py", "--as", "claude")
        tersely(project, "send", "planner->claude:PING")
        ran = launch(project, provider, [*arguments, "--allowedTools", "Read,Edit"], variables)

    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert "claude has reserved cart.py" in results_of(provider)[2]
    assert (project / "app/cart.py").read_text() == SOURCE
    told = b"".join(request.body for request in provider.requests)
    assert b"Mail waits for claude-2" in told and b"Mail waits for claude:" not in told
