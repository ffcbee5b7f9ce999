"""A small task for a real coding agent, and a scripted model that does it, in the form of each API."""

import json
import os
import subprocess
import sys
from pathlib import Path

from binary import HERE, TERSELY

OLD, NEW = "return price * 3", "return price * 2"
SOURCE = "".join(f"def cost_{n}(price):\n    return price + {n * 7}\n\n\n" for n in range(30))
SOURCE += f"def double(price):\n    {OLD}\n"
CHECK = """import cart
for n in range(40):
    print(f"2026-05-13T10:00:{n:02}Z INFO shop.checks order {n * 37} has the total that was expected")
assert cart.double(2) == 4, "double is wrong"
"""
SEARCH, TEST = "grep -rn discount shop", f"{sys.executable} -B -m unittest"
INPUT, CACHED, OUTPUT = 9000, 6000, 20


def make_project(folder):
    (folder / "shop/pricing/rules").mkdir(parents=True)
    (folder / "shop/pricing/rules/seasons.py").write_text("".join(f"discount_{n} = {n * 3}\n" for n in range(40)))
    (folder / "cart.py").write_text(SOURCE)
    (folder / "test_cart.py").write_text(CHECK)
    subprocess.run(["git", "init", "-q", folder], check=True)


def launch(folder, provider, arguments, variables, bin_folder=HERE / "node_modules/.bin"):
    """Runs a host with a clean environment. The mock is also its proxy, and lets nothing out."""
    (folder / "home").mkdir(exist_ok=True)
    clean = {
        "HOME": str(folder / "home"),
        "PATH": f"{Path(bin_folder).resolve()}:{os.environ['PATH']}",
        "HTTPS_PROXY": provider.url,
    }
    assert (Path(bin_folder) / arguments[0]).exists()
    return subprocess.run(
        [TERSELY, "launch", *arguments],
        cwd=folder / "app",
        env={**clean, **variables},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=240,
        check=False,
    )


def results_in(request):
    """The JSON of each tool result of a request."""
    items = request.get("messages") or request.get("input") or request.get("contents") or []
    found = [item for item in items if item.get("role") == "tool" or item.get("type", "").endswith("_output")]
    for item in items:
        parts = item.get("content") or item.get("parts")
        if isinstance(parts, list):
            found += [part for part in parts if part.get("type") == "tool_result" or "functionResponse" in part]
    return [json.dumps(result, ensure_ascii=False) for result in found]


def does(steps):
    """Answers each request that has tools with the next step: a tool's name and its arguments."""

    def answer(handler):
        request = handler.server.requests[-1]
        if not request.body:
            return handler.send_json(404, {})
        body = json.loads(request.body)
        number = len(results_in(body))
        step = steps[number] if number < len(steps) and has_tools(body) else None

        if "count_tokens" in request.path or "countTokens" in request.path:
            return handler.send_json(200, {"input_tokens": INPUT, "totalTokens": INPUT})
        reply_id = f"r{len(handler.server.requests)}"
        write = next(write for word, write in WRITERS if word in request.path)
        return send_events(handler, write(reply_id, body.get("model", "gemini-2.5-pro"), step))

    return answer


def has_tools(body):
    return bool(body.get("tools")) or any(item.get("tools") for item in body.get("input", []))


def send_events(handler, events):
    text = "".join(
        (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n" for event in events
    )
    handler.begin(200, {"content-type": "text/event-stream", "content-length": len(text)})
    handler.wfile.write(text.encode())


def anthropic_events(reply_id, model, step, text="Done."):
    usage = {"input_tokens": INPUT - CACHED, "cache_read_input_tokens": CACHED, "output_tokens": 1}
    message = {"id": reply_id, "type": "message", "role": "assistant", "model": model, "content": [], "usage": usage}
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": text}
    if step:
        block = {"type": "tool_use", "id": f"toolu_{reply_id}", "name": step[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step[1])}
    stop = {"stop_reason": "tool_use" if step else "end_turn"}
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": {"output_tokens": OUTPUT}},
        {"type": "message_stop"},
    ]


def responses_events(reply_id, model, step):
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}
    if step:
        item = {"type": "custom_tool_call", "call_id": f"call_{reply_id}", "name": step[0], "input": step[1]}
    usage = {
        "input_tokens": INPUT,
        "input_tokens_details": {"cached_tokens": CACHED},
        "output_tokens": OUTPUT,
        "total_tokens": INPUT + OUTPUT,
    }
    return [
        {"type": "response.created", "response": {"id": reply_id}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": reply_id, "model": model, "usage": usage}},
    ]


def chat_events(reply_id, model, step):
    delta = {"role": "assistant", "content": "Done."}
    if step:
        function = {"name": step[0], "arguments": json.dumps(step[1])}
        call = {"index": 0, "id": f"call_{reply_id}", "type": "function", "function": function}
        delta = {"role": "assistant", "tool_calls": [call]}
    usage = {"prompt_tokens": INPUT, "completion_tokens": OUTPUT, "prompt_tokens_details": {"cached_tokens": CACHED}}
    choice = {"index": 0, "delta": delta, "finish_reason": "tool_calls" if step else "stop"}
    return [{"id": reply_id, "model": model, "choices": [choice], "usage": usage}]


def gemini_events(reply_id, model, step):
    part = {"functionCall": {"name": step[0], "args": step[1]}} if step else {"text": "Done."}
    usage = {"promptTokenCount": INPUT, "cachedContentTokenCount": CACHED, "candidatesTokenCount": OUTPUT}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    return [{"responseId": reply_id, "modelVersion": model, "candidates": [candidate], "usageMetadata": usage}]


WRITERS = [
    ("/messages", anthropic_events),
    ("/responses", responses_events),
    ("/chat/completions", chat_events),
    ("enerateContent", gemini_events),
]


def check_run(folder, provider, ran):
    """The task is done, and the model got the search, the log and the second read rewritten."""
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert "Done." in ran.stdout
    assert (folder / "app/cart.py").read_text() == SOURCE.replace(OLD, NEW)
    assert ran.stderr.splitlines()[-1].startswith("Tersely saved ")
    assert ran.stderr.splitlines()[-1].endswith("of the bill.")

    sent = max((results_in(request.json) for request in provider.requests if request.body), key=len)
    search, test, read, _, second_read = sent
    assert "# packed" in search and search.count("seasons.py") < 3, search
    assert "# packed" in test and "double is wrong" in test and test.count("was expected") < 5, test
    assert all(line.strip() in read for line in SOURCE.splitlines()), read
    assert "as in result" in second_read and NEW in second_read, second_read
