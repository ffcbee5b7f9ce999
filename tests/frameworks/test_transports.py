"""Python's transports, under the providers' own SDKs and under httpx and httpx2."""

import asyncio
import json
import subprocess
import sys
import threading
from pathlib import Path

import anthropic
import httpx
import httpx2
import openai
import pytest
import tersely
from provider import refuses, says, streams

DEPLOYMENTS = (Path(__file__).parents[2] / "examples/deployments.json").read_text()
CHAT = {"model": "gpt-4o", "messages": [{"role": "tool", "tool_call_id": "c1", "content": DEPLOYMENTS}]}
RESULT = {"type": "tool_result", "tool_use_id": "c1", "content": DEPLOYMENTS}
CLAUDE = {"model": "m", "max_tokens": 9, "messages": [{"role": "user", "content": [RESULT]}]}
SAVING = tersely.shrink_with_saving(CHAT).saving


def stats():
    return json.loads(subprocess.check_output([sys.executable, "-m", "tersely", "stats", "--json"]))


def chat_client(provider, **options):
    http_client = openai.DefaultHttpxClient(transport=tersely.Transport(**options))
    return openai.OpenAI(api_key="dummy", base_url=provider.url, http_client=http_client, max_retries=0)


@pytest.mark.parametrize("package", [httpx, httpx2])
def test_only_unsigned_conversations_change_and_nothing_is_recorded_unasked(package, provider):
    savings = []
    transport = tersely.Transport(on_saving=savings.append)
    with package.Client(transport=transport, base_url=provider.url) as client:
        assert client.post("/v1/chat/completions", json=CHAT, headers={"x-key": "k"}).headers["x-request-id"] == "r1"
        client.post("/v1/files", json=CHAT, headers={"x-tersely-team": "search"})
        client.post("/model/m/converse", json=CHAT, headers={"authorization": "AWS4-HMAC-SHA256 x"})
        client.post("/v1/messages/count_tokens", json=CHAT)

    assert [request.json for request in provider.requests] == [tersely.shrink(CHAT), CHAT, CHAT, tersely.shrink(CHAT)]
    assert provider.requests[0].headers["x-key"] == "k" and "x-tersely-team" not in provider.requests[1].headers
    assert savings == [transport.saving] == [SAVING]
    assert not Path(".tersely").exists()


def test_a_stream_passes_as_it_arrives_and_is_recorded(provider):
    has_read_one = threading.Event()
    provider.script = [streams(has_read_one.wait), says("hi")]
    client = chat_client(provider, stats=True, team="search")

    stream = client.chat.completions.create(**CHAT, stream=True)
    assert next(stream).choices[0].delta.content == "one"
    has_read_one.set()
    assert [chunk.choices[0].delta.content for chunk in stream if chunk.choices] == ["two"]
    client.chat.completions.create(**CHAT, extra_headers={"X-Tersely-Team": "billing"})

    shown = stats()
    assert (shown["total"]["before"], shown["total"]["after"]) == (2 * SAVING.before, 2 * SAVING.after)
    assert {(row["team"], row["output"]) for row in shown["usage"]} == {("search", 7), ("billing", 7)}
    assert "x-tersely-team" not in provider.requests[1].headers


def test_an_async_transport_serves_one_loop_after_another_and_records_a_stream_that_is_left(provider):
    never = threading.Event()
    provider.script = [says("hi"), streams(never.wait, drops=True)]
    transport = tersely.AsyncTransport(stats=True)
    http_client = anthropic.DefaultAsyncHttpxClient(transport=transport)
    client = anthropic.AsyncAnthropic(api_key="dummy", base_url=provider.url, http_client=http_client, max_retries=0)

    async def read_the_start():
        async with await client.messages.create(**CLAUDE, stream=True) as stream:
            return (await anext(stream)).type

    assert asyncio.run(client.messages.create(**CLAUDE)).content[0].text == "hi"
    assert asyncio.run(read_the_start()) == "message_start"
    never.set()
    assert provider.requests[0].json == tersely.shrink(CLAUDE)
    assert stats()["total"]["results"] == 2


def test_measuring_changes_nothing(provider):
    chat_client(provider, stats=True, measure_only=True).chat.completions.create(**CHAT)
    total = stats()["total"]
    assert provider.requests[0].json == CHAT and total["after"] == SAVING.after
    assert total["is_measured"]


@pytest.mark.parametrize("is_async", [False, True])
def test_a_request_whose_earlier_thinking_is_refused_is_sent_once_more(is_async, provider):
    def post():
        url = f"{provider.url}/v1/messages"
        if is_async:
            return asyncio.run(httpx2.AsyncClient(transport=tersely.AsyncTransport()).post(url, json=CLAUDE))
        return httpx2.Client(transport=tersely.Transport()).post(url, json=CLAUDE)

    provider.script = [refuses(400, "Invalid signature in thinking block"), says("hi")]
    assert post().status_code == 200
    again = provider.requests[1]
    assert b"drop_block" in again.body and "thinking-binding" in again.headers["anthropic-beta"]

    provider.script = [refuses(400, "Invalid signature in thinking block"), refuses(400, "unknown beta")]
    assert "Invalid signature" in post().text


def test_a_history_that_has_lost_a_base_is_refused_and_not_sent(provider):
    twice = tersely.shrink({**CHAT, "messages": CHAT["messages"] * 2})
    with pytest.raises(openai.BadRequestError, match="builds on an earlier one"):
        chat_client(provider).chat.completions.create(**{**twice, "messages": twice["messages"][1:]})
    assert provider.requests == []


def test_neither_a_broken_ledger_nor_a_broken_callback_fails_a_request(provider, caplog):
    Path("ledger").mkdir()
    client = chat_client(provider, stats=Path("ledger"), on_saving=lambda _: 1 / 0)
    assert [client.chat.completions.create(**CHAT).choices[0].message.content for _ in range(2)] == ["hi", "hi"]
    assert caplog.text.count("savings aren't recorded") == 1 and "ZeroDivisionError" in caplog.text


def test_the_proxy_of_the_environment_still_applies(provider, monkeypatch):
    monkeypatch.setenv("http_proxy", provider.url)
    monkeypatch.setenv("no_proxy", "")
    httpx2.Client(transport=tersely.Transport()).post(f"{provider.url}/v1/responses", json={"input": []})
    assert provider.requests[0].path == f"{provider.url}/v1/responses"


def test_it_wraps_a_transport_of_the_users(provider):
    reply = {"model": "m", "usage": {"prompt_tokens": 9, "completion_tokens": 7}}
    inner = httpx.MockTransport(lambda request: httpx.Response(200, json={**reply, "got": json.loads(request.content)}))
    response = httpx.Client(transport=tersely.Transport(inner, stats=True)).post(f"{provider.url}/responses", json=CHAT)
    assert response.json()["got"] == tersely.shrink(CHAT)
    assert stats()["usage"][0]["output"] == 7
