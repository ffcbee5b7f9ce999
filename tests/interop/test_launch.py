"""The real Claude Code, Codex and Gemini CLI, through `tersely launch`, against a scripted model on loopback."""

import json
import os
import pty
import select
import signal
import subprocess
import sys

import pytest
from binary import TERSELY
from coding_task import CACHED, NEW, OLD, OUTPUT, SEARCH, TEST, check_run, does, launch, make_project


def claude(folder, url):
    file = {"file_path": str(folder / "app/cart.py")}
    steps = [
        ("Bash", {"command": SEARCH}),
        ("Bash", {"command": TEST}),
        ("Read", file),
        ("Edit", {**file, "old_string": OLD, "new_string": NEW}),
        ("Read", {**file, "offset": 1, "limit": 500}),
    ]
    # A base URL in its settings wins over the environment, so this is the harder case.
    settings = {"env": {"ANTHROPIC_BASE_URL": url}}
    arguments = ["claude", "-p", "fix it", "--model", "claude-sonnet-4-6", "--allowedTools", "Bash,Read,Edit"]
    variables = {"ANTHROPIC_API_KEY": "dummy", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
    return steps, arguments, variables, (".claude/settings.json", json.dumps(settings))


def codex(_, url):
    def run(command):
        return "exec", f"text((await tools.exec_command({json.dumps({'cmd': command, 'login': False})})).output)"

    patch = f"*** Begin Patch\n*** Update File: cart.py\n@@\n-    {OLD}\n+    {NEW}\n*** End Patch"
    edit = "exec", f"text(await tools.apply_patch({json.dumps(patch)}))"
    steps = [run(SEARCH), run(TEST), run("cat cart.py"), edit, run("cat cart.py")]
    # Its sandbox needs features of the kernel that a container may lack.
    arguments = ["codex", "exec", "-c", "analytics.enabled=false", "--sandbox", "danger-full-access", "fix it"]
    return steps, arguments, {"CODEX_API_KEY": "dummy"}, (".codex/config.toml", f'openai_base_url = "{url}/v1"\n')


def gemini(_, url):
    file = {"file_path": "cart.py"}
    steps = [
        ("run_shell_command", {"command": SEARCH}),
        ("run_shell_command", {"command": TEST}),
        ("read_file", file),
        ("replace", {**file, "instruction": "fix it", "old_string": OLD, "new_string": NEW}),
        ("read_file", file),
    ]
    arguments = ["gemini", "-p", "fix it", "--model", "gemini-2.5-pro", "--yolo"]
    variables = {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": url, "GEMINI_CLI_TRUST_WORKSPACE": "true"}
    settings = {"privacy": {"usageStatisticsEnabled": False}}
    return steps, arguments, variables, (".gemini/settings.json", json.dumps(settings))


@pytest.mark.parametrize("host", [claude, codex, gemini])
def test_a_real_host_fixes_a_test_and_its_transcript_has_the_bill_that_the_gateway_saw(project, provider, host):
    make_project(project / "app")
    steps, arguments, variables, (name, text) = host(project, provider.url)
    settings = project / "home" / name
    settings.parent.mkdir(parents=True)
    settings.write_text(text)

    # Codex's own choice of model may be newer than the table of prices.
    (project / "tersely.toml").write_text('prices."gpt-*" = { input = 2, cache-read = 0.2, output = 10 }')

    provider.script = [does(steps)]
    check_run(project, provider, launch(project, provider, arguments, variables))
    # Codex adds its trust in the project.
    assert settings.read_text().startswith(text)
    assert settings.read_text().count("127.0.0.1") == text.count("127.0.0.1")

    def report(command):
        clean = {"HOME": str(project / "home")}
        ran = subprocess.run([TERSELY, command, "--json"], cwd="app", env=clean, capture_output=True, check=True)
        return json.loads(ran.stdout)["total"]

    audit, stats = report("audit"), report("stats")
    assert (audit["requests"], audit["cache_read_tokens"], audit["output_tokens"]) == (6, 6 * CACHED, 6 * OUTPUT)
    assert audit["cost"] == pytest.approx(stats["cost"])
    assert audit["saved_cost"] == pytest.approx(stats["saved_cost"], rel=0.05)


def test_ctrl_c_reaches_the_host_once_and_ctrl_z_suspends_both(project):
    (project / "bin").mkdir()
    host = project / "bin/claude"
    host.write_text(
        f"""#!{sys.executable}
import os, signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
print("ready", sys.stdin.isatty(), flush=True)
signal.sigwait([signal.SIGINT])
print("interrupted", flush=True)
input()
os.kill(os.getpid(), signal.SIGSTOP)
print("again", signal.SIGINT in signal.sigpending(), flush=True)
sys.exit(5)
"""
    )
    host.chmod(0o755)
    shell, terminal = pty.fork()
    if shell == 0:
        clean = {"HOME": str(project / "home"), "PATH": f"{project}/bin:/usr/bin:/bin", "TERM": "dumb"}
        # A script's background job, as CI is, ignores Ctrl-C.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.execve("/bin/bash", ["bash", "--norc", "-i"], clean)

    seen = b""
    for typed, expected in [
        # Ctrl-C would also discard what the host prints in answer.
        (f"stty noflsh; {TERSELY} launch claude\n", b"ready True"),
        ("\x03", b"interrupted"),
        ("\n", b"Stopped"),
        ("fg; echo status $?\n", b"status 5"),
    ]:
        os.write(terminal, typed.encode())
        while expected not in seen:
            assert select.select([terminal], [], [], 30)[0], seen
            seen += os.read(terminal, 4096)
    os.close(terminal)
    os.waitpid(shell, 0)
    assert b"again False" in seen
