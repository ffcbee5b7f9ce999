"""A model's server on loopback, in the forms of OpenAI's, Anthropic's and Gemini's APIs, that a test scripts."""

import gzip
import json
import re
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from coding_task import anthropic_events

CHAT_USAGE = {"prompt_tokens": 100, "completion_tokens": 7, "prompt_tokens_details": {"cached_tokens": 60}}
RESPONSES_USAGE = {"input_tokens": 100, "output_tokens": 7, "input_tokens_details": {"cached_tokens": 60}}
REASONING = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}
MESSAGES_USAGE = {"input_tokens": 30, "cache_read_input_tokens": 60, "cache_creation_input_tokens": 10}


@dataclass
class Request:
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.received = Request(self.path, {k.lower(): v for k, v in self.headers.items()}, body)
        self.server.requests.append(self.received)
        script = self.server.script
        (script.pop(0) if len(script) > 1 else script[0])(self)

    do_GET = do_POST

    def log_message(self, *_):
        pass

    def begin(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def send_json(self, status, value, headers=None):
        body, headers = json.dumps(value).encode(), {"content-type": "application/json", **(headers or {})}
        if "gzip" in self.headers.get("accept-encoding", ""):
            body, headers["content-encoding"] = gzip.compress(body), "gzip"
        self.begin(status, {**headers, "content-length": len(body)})
        self.wfile.write(body)

    def send_events(self, events):
        body = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events).encode()
        self.begin(200, {"content-type": "text/event-stream", "content-length": len(body)})
        self.wfile.write(body)

    def send_chunk(self, text):
        self.wfile.write(f"{len(text):x}\r\n{text}\r\n".encode())


def says(text="", calls=(), first_id=0):
    """Answers with a text, and with calls that are each a tool's name and its arguments."""

    def answer(handler):
        numbered = [(f"c{number}", *call) for number, call in enumerate(calls, first_id)]
        is_anthropic = handler.path.partition("?")[0].endswith("/messages")
        if is_anthropic and re.search(rb'"stream": ?true', handler.received.body):
            return handler.send_events(anthropic_events(f"m{first_id}", "m", calls[0] if calls else None, text))
        if is_anthropic:
            blocks = [{"type": "tool_use", "id": id, "name": name, "input": given} for id, name, given in numbered]
            reply = {
                "type": "message",
                "role": "assistant",
                "stop_reason": "tool_use" if blocks else "end_turn",
                "content": blocks or [{"type": "text", "text": text}],
                "usage": {**MESSAGES_USAGE, "output_tokens": 7},
            }
        elif handler.path.endswith("/responses"):
            made = [
                {"type": "function_call", "call_id": id, "name": name, "arguments": json.dumps(given)}
                for id, name, given in numbered
            ]
            content = [{"type": "output_text", "text": text, "annotations": []}]
            words = {"type": "message", "id": "m1", "role": "assistant", "status": "completed", "content": content}
            made = [{"id": f"fc_{call['call_id']}", **call} for call in made]
            reply = {"created_at": 1, "output": [REASONING, *made] if made else [words], "usage": RESPONSES_USAGE}
        elif handler.path.endswith(":generateContent"):
            parts = [{"functionCall": {"name": name, "args": given}} for name, given in calls] or [{"text": text}]
            reply = {
                "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
                "usageMetadata": {"promptTokenCount": 100, "candidatesTokenCount": 7},
            }
        else:
            made = [
                {"id": id, "type": "function", "function": {"name": name, "arguments": json.dumps(given)}}
                for id, name, given in numbered
            ]
            reply = {
                "choices": [{"message": {"role": "assistant", "content": text, "tool_calls": made}}],
                "usage": CHAT_USAGE,
            }
        handler.send_json(200, {"id": "r1", "model": "m", **reply}, {"x-request-id": "r1"})

    return answer


def refuses(status, message="no", **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return lambda handler: handler.send_json(status, {"error": {"type": "refusal", "message": message}}, headers)


def hangs_up(handler):
    handler.close_connection = True


def events(path):
    """Those up to the word `one`, and those from `two` on."""
    if path.endswith("/messages"):
        one, two = (
            {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": word}}
            for word in ("one", "two")
        )
        start = {
            "type": "message_start",
            "message": {"model": "m", "content": [], "usage": {**MESSAGES_USAGE, "output_tokens": 1}},
        }
        return [start, {"type": "ping"}, one], [
            two,
            {"type": "message_delta", "delta": {}, "usage": {"output_tokens": 7}},
        ]
    if path.endswith("/responses"):
        one, two = ({"type": "response.output_text.delta", "delta": word} for word in ("one", "two"))
        return [one], [two, {"type": "response.completed", "response": {"model": "m", "usage": RESPONSES_USAGE}}]
    one, two = ({"choices": [{"delta": {"content": word}}], "usage": None} for word in ("one", "two"))
    return [one], [two, {"model": "m", "choices": [], "usage": CHAT_USAGE}]


def streams(may_go_on, drops=False):
    """Sends `one`, and only after `may_go_on` returns the rest, cut anywhere."""

    def answer(handler):
        first, rest = (
            "".join(
                (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
                for event in part
            )
            for part in events(handler.path)
        )
        handler.begin(200, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})
        handler.send_chunk(first)
        may_go_on(60)
        handler.close_connection = drops
        for piece in [] if drops else [*(rest[at : at + 13] for at in range(0, len(rest), 13)), ""]:
            handler.send_chunk(piece)

    return answer


class Provider(ThreadingHTTPServer):
    request_queue_size = 512

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.requests, self.script = f"http://127.0.0.1:{self.server_port}", [], [says("hi")]


@contextmanager
def serving(tls=None):
    with Provider() as provider:
        if tls:
            provider.socket = tls.wrap_socket(provider.socket, server_side=True)
            provider.url = provider.url.replace("http", "https")
        threading.Thread(target=provider.serve_forever, args=(0.02,), daemon=True).start()
        yield provider
        provider.shutdown()
