"""A2A in both directions, against the official Python SDK, and the OpenAPI description against its standard."""

import asyncio
import json
import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
from a2a.client import ClientConfig, create_client
from a2a.helpers import get_artifact_text, get_message_text, new_data_part, new_raw_part, new_text_part
from a2a.types import (
    CancelTaskRequest,
    GetExtendedAgentCardRequest,
    GetTaskRequest,
    ListTasksRequest,
    Message,
    Role,
    SendMessageRequest,
    SubscribeToTaskRequest,
    TaskState,
)
from a2a.utils import errors
from a2a_peer import outside_agent
from binary import TERSELY, tersely
from jsonschema import validate
from openapi_spec_validator import validate as validate_description

pytestmark = pytest.mark.anyio

EXACT = "caller→billing:DO:task:refund|amount:19.90|order:12345678901234567890"


@contextmanager
def serving(*flags):
    with subprocess.Popen([TERSELY, "serve", "--listen", "0", *flags], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield Path(server.stdout.readline().strip()).read_text().split("/#")[0]
        finally:
            server.kill()


@pytest.fixture
def base():
    for name in ["billing", "caller", "other"]:
        tersely("agent", "add", name, "--role", "OPS")
    with serving() as base:
        yield base


def bearer(name):
    return {"Authorization": f"Bearer {tersely('agent', 'token', name).strip()}"}


async def connect(base, name="caller", **config):
    http = httpx.AsyncClient(headers=bearer(name), timeout=60)
    return await create_client(
        f"{base}/agents/billing", ClientConfig(httpx_client=http, **{"streaming": False, **config})
    )


async def send(client, content, message_id="m1", **fields):
    parts = [new_text_part(content)] if isinstance(content, str) else content
    message = Message(message_id=message_id, role=Role.ROLE_USER, parts=parts, **fields)
    return [event async for event in client.send_message(SendMessageRequest(message=message))]


async def answer(*replies):
    """Is the agent `billing` for one message, and gives that."""

    def work():
        mail = json.loads(tersely("recv", "billing", "--wait", "60", "--max", "1", "--ack", "--json"))
        for reply in replies:
            tersely("send", "--from", "billing", "--reply-to", mail["id"], reply)
        return mail

    return await asyncio.to_thread(work)


async def test_a_message_reaches_the_inbox_exactly_and_the_reply_completes_the_task(base):
    client = await connect(base)
    [event], mail = await asyncio.gather(send(client, EXACT, context_id="o-7"), answer("ACK", "DONE:paid:19.90"))
    assert (mail["text"], mail["id"]) == (f"{EXACT}|thread:o-7", event.task.id)
    assert (event.task.status.state, event.task.context_id) == (TaskState.TASK_STATE_COMPLETED, "o-7")
    assert get_artifact_text(event.task.artifacts[0]) == f"billing→caller:DONE:paid:19.90|ref:{mail['id']}"
    assert len(tersely("log", "--thread", "o-7", "--json").splitlines()) == 3
    assert tersely("recv", "caller") == ""
    assert (await send(client, EXACT, context_id="o-7"))[0].task == event.task
    assert "OPS" in (await client.get_extended_agent_card(GetExtendedAgentCardRequest())).description


async def test_plain_words_are_a_note_and_the_context_that_is_given_out_is_its_thread(base):
    client = await connect(base, streaming=True)
    events, mail = await asyncio.gather(send(client, "Is order 7 paid?"), answer("paid"))
    assert "topic=Is order 7 paid" in mail["text"] and mail["text"].endswith("\nIs order 7 paid?")
    assert [event.WhichOneof("payload") for event in events[-2:]] == ["artifact_update", "status_update"]
    assert get_message_text(events[-1].status_update.status.message).endswith("\npaid")
    context = events[0].task.context_id
    events, _ = await asyncio.gather(send(client, "And 8?", "m2", context_id=context), answer("WAIT", "FAIL:why:gone"))
    assert events[-1].status_update.status.state == TaskState.TASK_STATE_FAILED
    assert len(tersely("log", "--thread", context, "--json").splitlines()) == 5


async def test_a_task_outlives_the_server_and_is_its_callers_alone(base):
    [event] = await send(await connect(base, polling=True), [new_data_part({"ttl": "soon"})])
    task = event.task.id
    assert event.task.status.state == TaskState.TASK_STATE_SUBMITTED
    with pytest.raises(errors.TaskNotFoundError):
        await (await connect(base, "other")).get_task(GetTaskRequest(id=task))
    assert (await answer("WAIT"))["text"] == "caller→billing:DATA:data:{ttl:soon}"
    with serving() as restarted:
        client = await connect(restarted, polling=True)
        await send(client, "It is urgent.", "m2", task_id=task)
        updates = (await connect(restarted, streaming=True)).subscribe(SubscribeToTaskRequest(id=task))
        assert (await anext(updates)).task.status.state == TaskState.TASK_STATE_WORKING
        await answer("done")
        assert [update async for update in updates][-1].status_update.status.state == TaskState.TASK_STATE_COMPLETED
        assert len((await client.get_task(GetTaskRequest(id=task))).history) == 4
        with pytest.raises(errors.UnsupportedOperationError):
            await send(client, "More.", "m3", task_id=task)


async def test_a_question_asks_for_input_and_an_id_stands_for_one_message(base):
    client = await connect(base)
    [event], _ = await asyncio.gather(send(client, "DO:task:deploy"), answer("REQ:what:region"))
    task, question = event.task.id, event.task.status.message.message_id
    assert event.task.status.state == TaskState.TASK_STATE_INPUT_REQUIRED
    [event], mail = await asyncio.gather(send(client, "RES:region:eu", "m2", task_id=task), answer("DONE"))
    assert (mail["text"], event.task.status.state) == (
        f"caller→billing:RES:region:eu|ref:{question}",
        TaskState.TASK_STATE_COMPLETED,
    )
    assert await send(client, "RES:region:eu", "m2", task_id=task) == [event]
    with pytest.raises(errors.InvalidParamsError, match="another message"):
        await send(client, "DO:task:rollback")


async def test_a_stream_completes_a_task_with_its_end_and_is_the_artifact_whole(base):
    client = await connect(base, polling=True)
    task = GetTaskRequest(id=(await send(client, "GET:rows"))[0].task.id)
    await answer("STREAM:id:s")
    for part in ["CHUNK:sid:s|seq:1|d:a", "CHUNK:sid:s|seq:2|d:b", "END:sid:s"]:
        assert (await client.get_task(task)).status.state == TaskState.TASK_STATE_WORKING
        tersely("send", f"billing→caller:{part}")
    [artifact] = (await client.get_task(task)).artifacts
    assert [part.text.split(":")[1] for part in artifact.parts] == ["STREAM", "CHUNK", "CHUNK", "END"]


async def test_tasks_are_cancelled_expire_and_are_listed(base):
    client = await connect(base, polling=True)
    first, second, third = [(await send(client, f"DO:n:{n}", f"m{n}"))[0].task.id for n in range(3)]
    assert (await client.cancel_task(CancelTaskRequest(id=first))).status.state == TaskState.TASK_STATE_CANCELED
    assert f"caller→billing:CANCEL:ref:{first}" in tersely("recv", "billing")
    with pytest.raises(errors.TaskNotCancelableError):
        await client.cancel_task(CancelTaskRequest(id=first))
    page = await client.list_tasks(ListTasksRequest(page_size=2))
    rest = await client.list_tasks(ListTasksRequest(page_size=2, page_token=page.next_page_token))
    assert ([task.id for task in [*page.tasks, *rest.tasks]], rest.next_page_token) == ([first, third, second], "")
    [event] = await send(await connect(base), "DO:ttl:50ms", "m4")
    assert get_message_text(event.task.status.message) == "It was not handled: expired"


async def test_a_reply_completes_its_own_task_and_neither_pruning_nor_discarding_leaves_one_working(base):
    client = await connect(base, polling=True)
    first, second = [(await send(client, f"DO:id:1|n:{n}", f"m{n}"))[0].task.id for n in range(2)]
    expired = (await send(client, "DO:ttl:0s", "m3"))[0].task.id

    async def states():
        return [(await client.get_task(GetTaskRequest(id=task))).status.state for task in (first, second, expired)]

    tersely("send", "--from", "billing", "--reply-to", first, "DONE")
    tersely("dead", "discard", expired)
    expected = [TaskState.TASK_STATE_COMPLETED, TaskState.TASK_STATE_SUBMITTED, TaskState.TASK_STATE_FAILED]
    assert await states() == expected
    tersely("prune", "--older-than", "0s")
    assert (await client.get_task(GetTaskRequest(id=first))).status.state == TaskState.TASK_STATE_COMPLETED


async def test_what_the_bus_cannot_take_is_refused_whole(base):
    client = await connect(base, polling=True)
    for error, content, fields in [
        (errors.InvalidParamsError, "other→billing:NOP", {}),
        (errors.InvalidParamsError, "caller→other:NOP", {}),
        (errors.InvalidParamsError, "DO:thread:a", {"context_id": "b"}),
        (errors.InvalidParamsError, "hello", {"context_id": "a; to=other"}),
        (errors.ContentTypeNotSupportedError, [new_text_part("see"), new_raw_part(b"\0")], {}),
        (errors.TaskNotFoundError, "hello", {"task_id": "none"}),
    ]:
        with pytest.raises(error):
            await send(client, content, **fields)
    assert tersely("log") == ""
    post = lambda body: httpx.post(f"{base}/agents/billing/a2a", content=body, headers=bearer("caller"))
    bodies = [
        "{",
        "[]",
        *(json.dumps({"jsonrpc": "2.0", "id": 1, "method": name}) for name in ["x", "GetTask", "message/send"]),
    ]
    assert [post(body).json()["error"]["code"] for body in bodies] == [-32700, -32600, -32601, -32602, -32009]


def test_the_public_card_tells_nothing_of_the_bus(base):
    known, unknown = (
        httpx.get(f"{base}/agents/{name}/.well-known/agent-card.json").text for name in ["billing", "nobody"]
    )
    assert known.replace("billing", "nobody") == unknown
    with serving("--card", "billing", "--public-url", "http://127.0.0.1:1/bus") as public:
        assert public == "http://127.0.0.1:1/bus"
    with serving("--card", "billing") as own:
        assert (
            httpx.get(f"{own}/.well-known/agent-card.json").json()["supportedInterfaces"][0]["url"]
            == f"{own}/agents/billing/a2a"
        )


def test_the_description_is_valid_and_answers_match_it(base):
    description, headers = httpx.get(f"{base}/openapi.json").json(), bearer("caller")
    validate_description(description)
    for schema, value in [
        ("Sent", httpx.post(f"{base}/messages", content="other→caller:DO:n:1", headers=bearer("other")).json()),
        ("Delivery", httpx.get(f"{base}/agents/caller/inbox", headers=headers).json()["messages"][0]),
        (
            "Refusal",
            httpx.post(f"{base}/messages", content="DO:a:1|a:2", auth=("any", headers["Authorization"][7:])).json(),
        ),
    ]:
        validate(value, {**description, "$ref": f"#/components/schemas/{schema}"})
    assert value["error"]["code"] == "duplicate-key"


def outward(peer, *arguments):
    done = subprocess.run([TERSELY, "send", "--a2a", peer.url, *arguments], capture_output=True, text=True, check=False)
    return done.returncode, done.stdout, done.stderr


@pytest.mark.parametrize("binding", ["JSONRPC", "HTTP+JSON"])
def test_a_message_goes_out_and_comes_back_exactly_in_either_part(binding):
    with outside_agent(binding) as peer:
        assert outward(peer, EXACT, "--key", "k1", "--thread", "o-7") == (0, EXACT + "\n", "")
        assert outward(peer, EXACT, "--data") == (0, EXACT + "\n", "")
        _, note, _ = outward(peer, "--from", "A", "--to", "B", "--topic", "t", "T-7 done", "--data")
        assert note.startswith("from=A; to=B; date=") and note.endswith("topic=t\nT-7 done\n")
        first, second, _ = peer.received
        assert (first.message_id, first.context_id, first.parts[0].text) == ("k1", "o-7", EXACT)
        assert second.parts[0].WhichOneof("content") == "data"


def test_json_that_is_no_message_goes_as_it_is_and_the_sender_is_told():
    with outside_agent("JSONRPC") as peer:
        assert outward(peer, '{"command":"DO","payload":{"n":1}}') == (0, "DO:n:1\n", "")
        for text, cause in [('{"command":"DO","paylod":{}}', "`paylod`"), ('{"command":"DO",}', "expected a key")]:
            status, echo, note = outward(peer, text)
            assert (status, echo) == (0, text + "\n")
            assert "plain text" in note and cause in note


def test_each_end_of_a_task_has_its_exit_status():
    with outside_agent("JSONRPC") as peer:
        assert outward(peer, "be brief") == (0, "no task needed\n", "")
        assert outward(peer, "fail")[:2] == (1, "out of paper\n")
        status, question, note = outward(peer, "ask me")
        assert (status, question) == (3, "which order?\n")
        assert outward(peer, "--task", note.split()[-1], "order 7")[:2] == (0, "order 7\n")
        status, waiting, _ = outward(peer, "take long", "--wait", "0.1", "--json")
        assert status == 3
        peer.may_finish.set()
        assert outward(peer, "--task", json.loads(waiting)["task"])[:2] == (0, "take long\n")


def test_a_token_goes_only_to_the_server_that_is_named(monkeypatch):
    monkeypatch.setenv("PEER_TOKEN", "secret")
    with outside_agent("JSONRPC", host="localhost") as peer:
        status, _, error = outward(peer, "hello", "--bearer-env", "PEER_TOKEN")
        assert (status, peer.received) == (1, [])
        assert "the card leads to http://localhost" in error and "secret" not in error
