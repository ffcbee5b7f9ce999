"""Runs the manual's lines for each framework, with and without Tersely, and counts what the provider gets."""

import json
import os
import random
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import tersely
from provider import says
from tools import tools

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
PAGE = (ROOT / "docs/guides/frameworks.md").read_text()
EXAMPLES = {title: example for title, *example in re.findall(r"## (.+)\n\n```(\w+)\n((?s:.*?))```", PAGE)}


def made_up_records():
    pick = random.Random(1)
    deployments = json.loads((ROOT / "examples/deployments.json").read_text())["deployments"]
    issues = json.loads((ROOT / "examples/issues.json").read_text())
    orders = [
        {
            "order_id": 1000 + number,
            "customer_name": pick.choice(["Acme", "Globex", "Initech", "Umbrella"]),
            "status": pick.choice(["paid", "shipped", "refunded"]),
            "total_cents": pick.randrange(100_000),
            "created_at": f"2026-05-{pick.randrange(10, 29)}T{pick.randrange(10, 24)}:{pick.randrange(10, 60)}:00Z",
        }
        for number in range(70)
    ]
    return [deployments[:5], issues, orders[:50], orders[50:], deployments[5:]]


def largest_list(value):
    """The records of a file: the file itself, or its longest list."""
    if isinstance(value, list):
        return value
    return max((item for item in value.values() if isinstance(item, list)), key=len)


@pytest.fixture
def records(request, provider):
    files = request.config.getoption("--records") or []
    given = [largest_list(json.loads((request.config.invocation_params.dir / file).read_text())) for file in files]
    Path("records").mkdir()
    for number, rows in enumerate(given or made_up_records()):
        Path(f"records/{number}.json").write_text(json.dumps(rows))


def run(language, code, provider):
    """Runs an agent whose model calls each tool in turn, and returns its requests."""
    provider.requests.clear()
    provider.script = [
        *(says(calls=[(tool.__name__, {})], first_id=n) for n, tool in enumerate(tools)),
        says("Nothing."),
    ]
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(Path.cwd()),
        "PYTHONPATH": str(HERE),
        "OPENAI_AGENTS_DISABLE_TRACING": "1",
        "OPENAI_BASE_URL": f"{provider.url}/v1",
        "ANTHROPIC_BASE_URL": provider.url,
        "GOOGLE_GEMINI_BASE_URL": provider.url,
        **dict.fromkeys(["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"], "dummy"),
    }
    if language == "python":
        command = [sys.executable, "-c", f"from tools import question, tools\n{code}"]
    else:
        link_node_packages()
        command = ["node", "--input-type=module", "-e", f'import {{ question, tools }} from "./tools.mjs";\n{code}']

    ended = subprocess.run(command, env=environment, capture_output=True, text=True, check=False, timeout=120)
    assert ended.stdout == "Nothing.\n", ended.stderr
    return [request.json for request in provider.requests]


def link_node_packages():
    if not Path("node_modules").exists():
        Path("node_modules").mkdir()
        Path("node_modules/tersely").symlink_to(ROOT / "bindings/node")
        for name in ["ai", "@ai-sdk", "zod"]:
            Path("node_modules", name).symlink_to(ROOT / "tests/interop/node_modules" / name)
        shutil.copy(HERE / "tools.mjs", ".")


def results_in(value):
    """The tool results of a request to any of the APIs, as texts. A JSON value counts minified."""
    if isinstance(value, list):
        return [result for item in value for result in results_in(item)]
    if not isinstance(value, dict):
        return []
    if value.get("role") == "tool" or value.get("type") in ("tool_result", "function_call_output"):
        content = value.get("content", value.get("output"))
        return [content if isinstance(content, str) else "\n".join(block["text"] for block in content)]
    if "functionResponse" in value:
        (content,) = value["functionResponse"]["response"].values()
        return [content if isinstance(content, str) else json.dumps(content, separators=",:", ensure_ascii=False)]
    return results_in(list(value.values()))


def test_the_manual_has_five_frameworks():
    assert len(EXAMPLES) == 5


@pytest.mark.parametrize("framework", EXAMPLES)
def test_the_results_of_an_ordinary_agent_fall_by_45_percent(framework, provider, records):
    language, code = EXAMPLES[framework]
    plain_code = re.sub(r"tersely\.\w*Transport\(\)", "None", code).replace("createFetch()", "fetch")
    plain = run(language, plain_code, provider)
    shrunk = run(language, code, provider)

    assert shrunk == [tersely.shrink(request) for request in plain]
    before, after = ([tersely.count(result) for result in results_in(requests[-1])] for requests in (plain, shrunk))
    each = ", ".join(
        f"{tool.__name__} {1 - new / old:.0%}" for tool, old, new in zip(tools, before, after, strict=True)
    )
    print(f"\n{framework}: {sum(before)} to {sum(after)} tokens, {1 - sum(after) / sum(before):.0%} less; {each}")
    assert sum(after) <= 0.55 * sum(before)
