"""The gateway, between the official clients and a server that is slow, busy and unreliable."""

import gzip
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import anthropic
import openai
import pytest
import zstandard
from binary import tersely
from gateway import BODY, CALL, KEY, MESSAGES, RESULT, Gateway
from provider import hangs_up, refuses, says, streams


def chat(url, stream=False, retries=0):
    client = openai.OpenAI(base_url=url + "/v1", api_key=KEY, max_retries=retries)
    reply = client.chat.completions.create(model="m", messages=MESSAGES, stream=stream)
    return (
        (part.choices[0].delta.content for part in reply if part.choices)
        if stream
        else reply.choices[0].message.content
    )


def responses(url, stream=False, retries=0):
    items = [
        {"type": "function_call", "call_id": "c", **CALL},
        {"type": "function_call_output", "call_id": "c", "output": RESULT},
    ]
    reply = openai.OpenAI(base_url=url, api_key=KEY, max_retries=retries).responses.create(
        model="m", input=items, stream=stream
    )
    return (event.delta for event in reply if event.type.endswith("delta")) if stream else reply.output_text


def messages(url, stream=False, retries=0):
    turns = [
        {"role": "assistant", "content": [{"type": "tool_use", "id": "c", "name": "list", "input": {}}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": RESULT}]},
    ]
    client = anthropic.Anthropic(base_url=url, api_key=KEY, max_retries=retries)
    reply = client.messages.create(model="m", max_tokens=9, messages=turns, stream=stream)
    return (
        (event.delta.text for event in reply if event.type == "content_block_delta")
        if stream
        else reply.content[0].text
    )


in_each_api = pytest.mark.parametrize("ask", [chat, responses, messages])


@in_each_api
def test_a_request_is_shrunk_a_stream_comes_as_it_is_sent_and_the_usage_is_recorded(gateway, provider, ask):
    assert ask(provider.url) == ask(gateway.url) == "hi"
    direct, through = provider.requests
    assert through.body.decode() == tersely("shrink", stdin=direct.body.decode()) != direct.body.decode()
    for request in direct, through:
        del request.headers["content-length"], request.headers["accept-encoding"]
        request.headers.pop("connection", None)
    assert through.headers == direct.headers

    has_first = threading.Event()
    provider.script = [streams(has_first.wait)]
    words = ask(gateway.url, stream=True)
    assert next(words) == "one"
    has_first.set()
    assert list(words) == ["two"]

    stats = gateway.stats()
    assert [[row[key] for key in ("model", "requests", "input", "cached", "output")] for row in stats["usage"]] == [
        ["m", 2, 200, 120, 14]
    ]
    assert [(row["tool"], row["outcome"], row["results"]) for row in stats["rows"]] == [("list", "packed", 2)]
    assert not any(KEY.encode() in file.read_bytes() for file in Path(".tersely").iterdir())


@in_each_api
def test_a_rate_limit_and_a_broken_connection_reach_the_client(gateway, provider, ask):
    provider.script = [refuses(429, "slow down", retry_after_ms="1")] * 2 + [says("hi")]
    with pytest.raises((openai.RateLimitError, anthropic.RateLimitError), match="slow down") as failure:
        ask(gateway.url)
    assert failure.value.response.headers["retry-after-ms"] == "1"
    assert ask(gateway.url, retries=1) == "hi"
    assert len({request.body for request in provider.requests}) == 1

    has_first = threading.Event()
    provider.script = [hangs_up, streams(has_first.wait, drops=True)]
    with pytest.raises(
        (openai.InternalServerError, anthropic.InternalServerError), match=r"502.*can't reach 127\.0\.0\.1"
    ):
        ask(gateway.url)
    words = ask(gateway.url, stream=True)
    assert next(words) == "one"
    has_first.set()
    with pytest.raises(Exception, match=r"incomplete|Connection error"):
        next(words)
    failures = ["answered 429", "answered 429", "502 can't reach", "the reply broke off"]
    assert gateway.stats(failures)["total"]["results"] == 2


def test_compressed_requests_are_shrunk_under_a_cap(gateway, provider):
    for encoding, compress in [("gzip", gzip.compress), ("zstd", zstandard.compress)]:
        assert (
            gateway.send(
                "/v1/chat/completions", compress(BODY[:9]) + compress(BODY[9:]), content_encoding=encoding
            ).status
            == 200
        )
        assert "content-encoding" not in provider.requests[-1].headers
        assert provider.requests[-1].body.decode() == tersely("shrink", stdin=BODY.decode())
    vast = gateway.send("/v1/chat/completions", gzip.compress(bytes(1 << 20)) * 129, content_encoding="gzip")
    assert (vast.status, len(provider.requests)) == (413, 2)
    assert b"128 MiB" in vast.read()


def test_what_it_does_not_understand_passes_and_goes_to_the_upstream_alone(gateway, provider):
    for path, body, encoding in [
        ("/v1/models?limit=1", None, "identity"),
        ("/v1/files", BODY, "identity"),
        ("/v1/messages?beta=true", b"\xff{", "identity"),
        ("/v1/messages", BODY, "br"),
        ("/v1/messages", gzip.compress(BODY)[:-9], "gzip"),
    ]:
        assert gateway.send(path, body, content_encoding=encoding).headers["x-request-id"] == "r1"
        seen = provider.requests[-1]
        assert (seen.path, seen.body, seen.headers["content-encoding"]) == (path, body or b"", encoding)
    provider.script = [refuses(307, location=provider.url + "/moved")]
    assert gateway.send(gateway.url + "/a", host="localhost:1").status == 307
    assert (provider.requests[-1].path, len(provider.requests)) == ("/v1/a", 6)
    for path in ["/v1/../admin", "/../v1x/admin", "/%2e%2E/admin", "/a/..%2f..%2fadmin", "/..;/admin", "/..\\admin"]:
        assert gateway.send(path).status == 400, path


def test_a_web_page_cannot_use_the_upstreams_credentials(gateway, provider):
    for headers in [
        {"origin": "https://pages.example", "content_type": "text/plain"},
        {"origin": "null"},
        {"host": "rebound.example:8787"},
        {"sec_fetch_site": "cross-site"},
    ]:
        assert gateway.send("/v1/chat/completions", BODY, **headers).status == 403, headers
    assert provider.requests == []
    assert gateway.send("/v1/chat/completions", BODY, origin="http://localhost:3000").status == 200

    with Gateway(provider.url, "--allow-host", "app.example") as allowing:
        assert allowing.send("/v1/messages", BODY, host="app.example", origin="https://app.example").status == 200


def test_large_requests_wait_their_turn_so_that_memory_is_bounded(gateway, provider):
    def peak():
        status = Path(f"/proc/{gateway.process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) * 1024

    image = {"role": "user", "content": "x" * 10_000_000}
    body, before = json.dumps({"messages": [*MESSAGES, image]}).encode(), peak()
    with ThreadPoolExecutor(24) as clients:
        statuses = set(clients.map(lambda _: gateway.send("/v1/chat/completions", body).status, range(24)))
    assert statuses == {200}
    assert peak() - before < 20 * len(body)


def test_it_holds_200_open_streams(gateway, provider):
    provider.script = [streams(threading.Barrier(200).wait)]
    with ThreadPoolExecutor(200) as clients:
        bodies = set(clients.map(lambda _: gateway.send("/v1/chat/completions", BODY).read(), range(200)))
    assert len(bodies) == 1
    assert gateway.stats()["usage"][0]["output"] == 200 * 7


def test_a_kept_history_that_lost_a_base_is_refused(gateway, provider, project):
    (project / "request.json").write_text(json.dumps({"messages": MESSAGES * 2}))
    kept = json.loads(tersely("shrink", "request.json"))
    kept["messages"][1]["content"] = RESULT.replace("1", "2")
    reply = gateway.send("/v1/chat/completions", json.dumps(kept).encode())
    assert reply.status == 400
    assert "builds on an earlier one" in json.load(reply)["error"]["message"]
    assert provider.requests == []


def test_gemini_and_bedrock_are_shrunk_unless_the_body_is_signed(gateway, provider):
    data = {"items": json.loads(RESULT)}
    gemini = {"contents": [{"parts": [{"functionResponse": {"name": "list", "response": data}}]}]}
    blocks = [
        {"toolUse": {"toolUseId": "c", "name": "list", "input": {}}},
        {"toolResult": {"toolUseId": "c", "content": [{"json": data}]}},
    ]
    bedrock = {"messages": [{"content": [block]} for block in blocks]}
    provider.script = [refuses(400, "not a real model")]
    for path, body, key, is_shrunk in [
        ("/models/m:streamGenerateContent", gemini, "Bearer k", True),
        ("/model/m/converse", bedrock, "Bearer k", True),
        ("/model/m/converse", bedrock, "AWS4-HMAC-SHA256 Credential=k", False),
    ]:
        gateway.send(path, json.dumps(body).encode(), authorization=key).read()
        assert ("# packed result 1" in provider.requests[-1].body.decode()) == is_shrunk
