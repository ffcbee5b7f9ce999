"""Requests that hold the SDKs' own objects, single results, and blocks of context."""

import io
import json
from pathlib import Path

import anthropic
import openai
import pytest
import tersely
from fixtures import DEPLOYMENTS
from google.genai import types

ROWS = json.loads(DEPLOYMENTS)["deployments"]


def test_a_history_may_hold_openais_objects_beside_arguments_for_the_sdk():
    call = {"id": "c1", "type": "function", "function": {"name": "list", "arguments": "{}"}}
    said = {"role": "assistant", "tool_calls": [call]}
    result = {"role": "tool", "tool_call_id": "c1", "content": DEPLOYMENTS}
    history = [openai.types.chat.ChatCompletionMessage(**said), result]
    others = {"model": "m", "response_format": tersely.Saving, "temperature": openai.NOT_GIVEN}

    shrunk = tersely.shrink({"messages": history, **others})
    assert shrunk == {"messages": tersely.shrink([said, result]), **others}
    assert shrunk["messages"][0] == said and shrunk["messages"][1]["content"].startswith("# packed result 1")
    assert json.loads(tersely.restore(shrunk)["messages"][1]["content"]) == json.loads(DEPLOYMENTS)
    with pytest.raises(tersely.InputError, match="/messages/0"):
        tersely.shrink({"messages": [object()]})


def test_a_history_may_hold_anthropics_blocks_and_geminis_contents():
    use = {"type": "tool_use", "id": "c1", "name": "list", "input": {}}
    result = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "content": DEPLOYMENTS}]}
    said, answered = tersely.shrink([{"role": "assistant", "content": [anthropic.types.ToolUseBlock(**use)]}, result])
    assert said["content"] == [use] and answered["content"][0]["content"].startswith("# packed result 1")

    call = types.Part(function_call=types.FunctionCall(name="list", args={}), thought_signature=b"\xff\xfe")
    response = types.Part.from_function_response(name="list", response={"result": ROWS})
    contents = [types.Content(role="model", parts=[call]), types.Content(role="user", parts=[response])]
    said, answered = (types.Content(**content) for content in tersely.shrink(contents))
    assert said == contents[0]
    assert answered.parts[0].function_response.response["output"].startswith("# packed result 1")


def test_a_call_tells_what_it_saved():
    request = {"messages": [{"role": "tool", "tool_call_id": "c1", "content": DEPLOYMENTS}]}
    shrunk = tersely.shrink_with_saving(request)
    before, after = tersely.count(DEPLOYMENTS), tersely.count(shrunk.request["messages"][0]["content"])
    assert shrunk.request == tersely.shrink(request)
    assert shrunk.saving == tersely.Saving(results=1, before=before, after=after, saved=before - after)


def test_one_result_is_rewritten_unless_it_is_a_file():
    rewritten = tersely.rewrite(ROWS)
    assert tersely.unpack(rewritten.text) == ROWS
    assert rewritten.saving.after == tersely.count(rewritten.text) < rewritten.saving.before / 2
    read = tersely.rewrite(DEPLOYMENTS, tool="read_file", arguments={"path": "deployments.json"})
    assert (read.text, read.saving.saved) == (DEPLOYMENTS, 0)


def test_a_block_of_context_is_the_commands_and_gives_its_files_back():
    Path("rows.json").write_text(DEPLOYMENTS)
    Path("notes.md").write_bytes(b"# Notes\r\n")
    block = tersely.context(["rows.json", Path("notes.md").resolve()])
    assert block == tersely.context({"rows": json.loads(DEPLOYMENTS), "notes.md": "# Notes\r\n"})
    files = tersely.unpack_files(block)
    assert (json.loads(files["rows.json"]), files["notes.md"]) == (json.loads(DEPLOYMENTS), b"# Notes\r\n")
    with pytest.raises(tersely.InputError, match=r"line 1, column \d: bad.json: "):
        tersely.context({"bad.json": "{nope"})


def test_the_bytes_and_files_of_a_history_stay_what_they_are():
    attachments = [
        {"inline_data": {"data": data}} for data in (b"Password", b"\x89PNG\xff", Path("a.png"), io.BytesIO())
    ]
    response = {"function_response": {"name": "list", "response": {"result": ROWS}}}
    (content,) = tersely.shrink([{"role": "user", "parts": [*attachments, response]}])
    assert content["parts"][:-1] == attachments
    assert content["parts"][-1]["function_response"]["response"]["output"].startswith("# packed")
