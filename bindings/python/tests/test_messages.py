import copy
import json

import pytest
import tersely
from fixtures import DEPLOYMENTS, cases, read

GAME = read("examples/game.ail")


def test_the_cases_of_ail():
    for case in cases("crates/message/tests/ail.jsonl"):
        message = tersely.decode(case["text"])
        assert message == json.loads(case["json"]) == tersely.decode(tersely.encode(message))
    assert not tersely.validate("PING\nPONG")


def test_a_note_goes_through_both_forms_and_both_dialects():
    text = read("examples/a2al/blocker.txt").rstrip("\n")
    note, message = tersely.decode_note(text), tersely.decode(text)
    assert note["facts"] and message["command"] == "NOTE"
    assert tersely.encode(note) == tersely.encode(tersely.decode(tersely.encode(message)), dialect="a2al") == text
    assert "blocked" in tersely.expand(text)


def test_validation_lists_each_problem_with_its_place():
    assert tersely.validate("A→B:FLY") and tersely.decode("Sure:\n```\nA→B:do: x\n```", lenient=True)["command"] == "DO"
    result = tersely.validate("A→B:FLY:pri:99", strict=True)
    assert [(own.severity, own.code, own.column) for own in result.problems] == [
        ("error", "unknown-command", 5),
        ("warning", "odd-value", 9),
    ]
    assert not tersely.validate("GAME.FLY", extensions=GAME)
    assert "GAME" in tersely.prompt("ail", extensions=GAME)


def test_a_request_is_shrunk_as_a_copy_and_restored():
    request = {"seed": 2**63, "messages": [{"role": "tool", "name": "list", "content": DEPLOYMENTS}]}
    before, shrunk = copy.deepcopy(request), tersely.shrink(request)
    assert request == before == tersely.shrink(request, skip="li*")
    assert shrunk["messages"][0]["content"].startswith("# packed result 1") and shrunk["seed"] == 2**63
    assert json.loads(tersely.shrink(json.dumps(request))) == shrunk
    assert json.loads(tersely.restore(shrunk)["messages"][0]["content"]) == json.loads(DEPLOYMENTS)


def test_a_tool_call_becomes_a_message_or_advice():
    tools = tersely.Tools(extensions=GAME)
    assert [tool["name"] for tool in tools.definitions("anthropic")] == ["send_note", "send_command", "send_game"]
    call = {"to": "B", "command": "DO", "fields": [{"key": "n", "value": 2**64}], "body": None}
    assert tersely.encode(tools.message("A", "send_command", call)) == f"A→B:DO:n:{2**64}"
    with pytest.raises(tersely.InputError, match="`to` is missing"):
        tools.message("A", "send_command", '{"command":"DO"}')
