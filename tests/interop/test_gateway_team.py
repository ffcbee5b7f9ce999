"""The gateway as a team runs it: upgrades, replicas, several providers, monitoring, money and company networks."""

import base64
import hashlib
import json
import socket
import ssl
import struct
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor

import anthropic
import pytest
import trustme
from binary import tersely
from gateway import BODY, KEY, RESULT, Gateway
from prometheus_client.parser import text_string_to_metric_families
from provider import refuses, says, serving

BETA = "thinking-binding-controls-2026-08-01"


def binds_thinking(handler):
    """Signs each thinking block with all that precedes it, and refuses one whose signature no longer fits."""
    request = handler.server.requests[-1]
    messages = request.json["messages"]

    def signature(count):
        return hashlib.sha256(json.dumps(messages[:count]).encode()).hexdigest()

    binding = request.json["thinking"].get("block_binding")
    if binding and BETA not in request.headers.get("anthropic-beta", "").split(","):
        return handler.send_json(400, {"error": {"message": "block_binding: Extra inputs are not permitted"}})
    for index, message in enumerate(messages):
        is_stale = message["role"] == "assistant" and message["content"][0]["signature"] != signature(index)
        if is_stale and binding != {"prefix_mismatch_behavior": "drop_block"}:
            told = f"messages.{index}.content.0: Invalid `signature` in `thinking` block."
            return handler.send_json(400, {"error": {"type": "invalid_request_error", "message": told}})

    content = [
        {"type": "thinking", "thinking": "", "signature": signature(len(messages))},
        {"type": "tool_use", "id": f"c{len(handler.server.requests)}", "name": "list", "input": {}},
    ]
    return handler.send_json(200, {"model": "m", "content": content, "usage": {"input_tokens": 9, "output_tokens": 1}})


def take_turn(url, messages):
    client = anthropic.Anthropic(base_url=url, api_key=KEY, max_retries=0, default_headers={"anthropic-beta": "own"})
    reply = client.messages.create(model="m", max_tokens=9, thinking={"type": "adaptive"}, messages=messages)
    result = {"type": "tool_result", "tool_use_id": reply.content[1].id, "content": RESULT}
    messages.append({"role": "assistant", "content": [block.to_dict() for block in reply.content]})
    messages.append({"role": "user", "content": [result]})


def events(stats):
    return {(event["kind"], event["route"]): event["count"] for event in stats["events"]}


def test_replicas_send_the_same_bytes_so_that_thinking_stays_valid(gateway, provider):
    provider.script, messages = [binds_thinking], [{"role": "user", "content": "go"}]
    with Gateway(provider.url, "--cache-size", "0") as cold:
        for replica in [gateway, gateway, gateway, cold, gateway, cold, gateway]:
            take_turn(replica.url, messages)
    assert len(provider.requests) == 7
    assert events(gateway.stats()) == {}


@pytest.mark.parametrize("change", ["arrival", "upgrade", "compaction"])
def test_a_conversation_survives_a_change_before_its_thinking(gateway, provider, change):
    provider.script, messages = [binds_thinking], [{"role": "user", "content": "go"}]
    with Gateway(provider.url, "--level", "plain", "--no-ledger") as older:
        first = {"arrival": provider, "upgrade": older, "compaction": gateway}[change]
        for _ in range(3):
            take_turn(first.url, messages)
    if change == "compaction":
        messages[:3] = [{"role": "user", "content": "a summary"}]

    take_turn(gateway.url, messages)
    take_turn(gateway.url, messages)
    refused, remedied = provider.requests[-2:]
    assert remedied.json["messages"] == refused.json["messages"]
    assert remedied.headers["anthropic-beta"] == f"own,{BETA}"
    assert events(gateway.stats()) == {("thinking-dropped", "POST /v1/messages"): 2}

    with pytest.raises(anthropic.BadRequestError, match="signature"):
        take_turn(provider.url, messages)


def test_an_error_that_is_not_ours_is_relayed_and_not_retried(gateway, provider):
    provider.script, messages = [binds_thinking], [{"role": "user", "content": "go"}]
    take_turn(gateway.url, messages)
    with pytest.raises(anthropic.BadRequestError, match="signature"):
        take_turn(gateway.url, [{"role": "user", "content": "edited"}, messages[1], messages[0]])

    provider.script = [lambda handler: handler.send_json(400, {"error": {"message": "prompt is too long"}})]
    with pytest.raises(anthropic.BadRequestError, match="too long"):
        take_turn(gateway.url, messages)
    assert len(provider.requests) == 3


def test_a_provider_that_lacks_the_remedy_gives_the_client_its_first_error(gateway, provider):
    provider.script, messages = [binds_thinking], [{"role": "user", "content": "go"}]
    take_turn(gateway.url, messages)
    provider.script = [refuses(400, "Invalid `signature` in `thinking` block"), refuses(400, "Extra inputs")]
    with pytest.raises(anthropic.BadRequestError, match="signature"):
        take_turn(gateway.url, messages)
    assert events(gateway.stats(["answered 400"])) == {}


def test_an_upstream_that_reads_nothing_holds_up_no_other(provider):
    large = json.dumps({"messages": [{"role": "user", "content": "x" * 20_000_000}]}).encode()
    with socket.create_server(("127.0.0.1", 0)) as stalled, ThreadPoolExecutor() as clients:
        with Gateway(provider.url, "--upstream", f"/stalled=http://127.0.0.1:{stalled.getsockname()[1]}") as gateway:
            for _ in range(2):
                clients.submit(gateway.send, "/stalled/v1/messages", large)
            held = [stalled.accept()[0] for _ in range(2)]
            assert gateway.send("/v1/messages", large).status == 200
        for connection in held:
            connection.close()


def test_each_prefix_has_its_upstream(provider):
    with serving() as other, Gateway(f"/a={provider.url}/api/v4", "--upstream", f"/a/b={other.url}") as gateway:
        assert "/v1" not in gateway.greeting
        for path in ["/a/chat/completions?x=1", "/a/b/v1/chat/completions", "/a/bc/chat/completions"]:
            assert gateway.send(path, BODY).status == 200
        assert gateway.send("/ab/chat/completions", BODY).status == 404

        assert [request.path for request in provider.requests] == [
            "/api/v4/chat/completions?x=1",
            "/api/v4/bc/chat/completions",
        ]
        assert [request.path for request in other.requests] == ["/v1/chat/completions"]
        gateway.stats(["404 the path must begin with one of /a/b, /a"])


def aws_stream(*payloads):
    def answer(handler):
        stream = b""
        for payload in map(json.dumps, payloads):
            prelude = struct.pack(">II", len(payload) + 16, 0)
            frame = prelude + struct.pack(">I", zlib.crc32(prelude)) + payload.encode()
            stream += frame + struct.pack(">I", zlib.crc32(frame))
        handler.begin(200, {"content-type": "application/vnd.amazon.eventstream", "transfer-encoding": "chunked"})
        for start in range(0, len(stream), 3):
            chunk = stream[start : start + 3]
            handler.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        handler.send_chunk("")

    return answer


def test_the_usage_of_gemini_vertex_and_bedrock_is_read(gateway, provider):
    gemini = {"usageMetadata": {"promptTokenCount": 100, "candidatesTokenCount": 7}}
    claude = {"model": "claude-on-vertex", "usage": {"input_tokens": 100, "output_tokens": 7}}
    wrapped = {"bytes": base64.b64encode(json.dumps({"message": claude}).encode()).decode()}
    vertex = "/projects/p/locations/l/publishers"
    for path, answer in [
        ("/models/a:generateContent", lambda handler: handler.send_json(200, gemini)),
        (f"{vertex}/google/models/b:streamGenerateContent", lambda handler: handler.send_json(200, [{}, gemini])),
        (f"{vertex}/anthropic/models/c:rawPredict", lambda handler: handler.send_json(200, claude)),
        ("/model/d%3A0/converse-stream", aws_stream({}, {"usage": {"inputTokens": 100, "outputTokens": 7}}, {})),
        ("/model/us.anthropic.e/invoke-with-response-stream", aws_stream(wrapped)),
    ]:
        provider.script = [answer]
        gateway.send(path, BODY, authorization="Bearer k").read()
        assert b"# packed" in provider.requests[-1].body

    usage = [(row["model"], row["input"], row["output"]) for row in gateway.stats()["usage"]]
    assert usage == [(model, 100, 7) for model in ["a", "b", "claude-on-vertex", "d:0", "us.anthropic.e"]]


def test_money_counts_a_result_that_is_sent_again_at_the_cached_price(provider, project):
    (project / "tersely.toml").write_text("prices.m = { input = 1e6, cache-read = 1e5, output = 1e7 }")
    with Gateway(provider.url) as gateway:
        # The request that failed was not billed, so its result is new in the next.
        provider.script = [refuses(529), says("hi")]
        for _ in range(3):
            gateway.send("/v1/chat/completions", BODY).read()
        total = gateway.stats(["answered 529"])["total"]

    saved = (total["before"] - total["after"]) / 2 * 1.1
    cost = 2 * (40 + 6 + 70)
    assert (total["cost"], total["saved_cost"]) == pytest.approx((cost, saved))
    assert f"{saved / (cost + saved):.1%} of the whole bill" in tersely("stats", "--by", "model")


def test_measure_only_changes_nothing_and_is_not_called_a_saving(provider):
    with Gateway(provider.url, "--measure-only") as gateway:
        gateway.send("/v1/chat/completions", BODY).read()
        stats = gateway.stats()
    assert provider.requests[0].body == BODY
    assert stats["measured"]["after"] < stats["measured"]["before"] / 2
    assert tersely("stats").startswith("With --measure-only nothing was changed.")


def test_health_metrics_teams_and_what_passes_unread(gateway, provider):
    assert json.load(gateway.send("/_tersely/health"))["status"] == "ok"
    assert gateway.send("/_tersely/metrics", origin="https://pages.example").status == 403
    team = 'pay"ments\\'
    gateway.send("/v1/chat/completions", BODY, x_tersely_team=team).read()
    gateway.send(f"/v1/files/{KEY}?key={KEY}").read()
    gateway.send("/v1/messages", b"[]").read()
    gateway.send("/model/m1/converse", BODY, authorization="AWS4-HMAC-SHA256 x").read()
    assert len(provider.requests) == 4
    assert "x-tersely-team" not in provider.requests[0].headers

    text = gateway.send("/_tersely/metrics").read().decode()
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]

    def metric(name, **labels):
        return sum(
            sample.value for sample in samples if sample.name == name and labels.items() <= sample.labels.items()
        )

    stats = gateway.stats()
    assert metric("tersely_requests_total", status="200") == 4
    assert metric("tersely_result_tokens_total", team=team, stage="after") == stats["total"]["after"] > 0
    assert metric("tersely_provider_tokens_total", team=team, kind="cache_read") == 60
    assert metric("tersely_events_total", kind="unknown-path") == 1
    assert KEY not in text
    assert team in tersely("stats", "--by", "team")
    assert events(stats) == {
        ("unknown-path", "GET /v1/files/*"): 1,
        ("unknown-body", "POST /v1/messages"): 1,
        ("signed", "POST /model/*/converse"): 1,
    }


@pytest.mark.parametrize("variable", ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"])
def test_a_private_certificate_authority_is_trusted_once_it_is_named(project, variable):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(project / "ca.pem")

    with serving(tls) as provider:
        with Gateway(provider.url) as gateway:
            assert b"NODE_EXTRA_CA_CERTS" in gateway.send("/v1/messages", BODY).read()
        with Gateway(provider.url, **{variable: str(project / "ca.pem")}) as gateway:
            assert gateway.send("/v1/messages", BODY).status == 200


def test_an_http_proxy_gets_the_request_and_its_own_password(provider):
    proxy = provider.url.replace("//", "//me:word@")
    with Gateway("http://llm.invalid", HTTP_PROXY=proxy, NO_PROXY="") as gateway:
        assert gateway.send("/v1/chat/completions", BODY).status == 200
    assert provider.requests[0].path == "http://llm.invalid/v1/chat/completions"
    assert provider.requests[0].headers["proxy-authorization"] == "Basic " + base64.b64encode(b"me:word").decode()


def test_a_socks_proxy_is_asked_for_the_upstream_by_name(provider):
    asked = []

    def socks(listener):
        connection, address = listener.accept()
        connection.recv(99)
        connection.sendall(b"\x05\x00")
        asked.append(connection.recv(999)[5:-2])
        connection.sendall(b"\x05\x00\x00\x01" + bytes(6))
        provider.process_request(connection, address)

    provider.script = [says("hi")]
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=socks, args=(listener,), daemon=True).start()
        proxy = f"socks5h://127.0.0.1:{listener.getsockname()[1]}"
        with Gateway("http://llm.invalid", ALL_PROXY=proxy, HTTP_PROXY=proxy, NO_PROXY="") as gateway:
            assert gateway.send("/v1/chat/completions", BODY).status == 200
    assert asked == [b"llm.invalid"]
