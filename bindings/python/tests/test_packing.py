import enum
import json
import pickle
import random
import re
import subprocess
import sys
import threading
from collections import OrderedDict
from decimal import Decimal

import pytest
import tersely
from fixtures import DEPLOYMENTS, cases, read

V1 = "crates/pack/tests/fixtures/v1"


def test_the_cases_of_the_grammar():
    for case in cases("crates/pack/tests/conformance/valid.jsonl"):
        assert tersely.unpack_json(case["packed"]) == case["json"]
        assert tersely.unpack_json(tersely.pack_json(case["json"])) == case["json"]
    for case in cases("crates/pack/tests/conformance/invalid.jsonl"):
        with pytest.raises(tersely.InputError) as raised:
            tersely.unpack(case["packed"])
        assert raised.value.code == case["error"].replace("_", "-") and raised.value.line and raised.value.hint


def test_what_version_1_stored_opens():
    assert tersely.unpack_json(read(f"{V1}/full.packed")) == read(f"{V1}/mixed.json").rstrip()
    book = pickle.loads(pickle.dumps(tersely.Codebook(read(f"{V1}/series-book.packed"))))
    assert tersely.unpack(read(f"{V1}/series-with-book.packed"), codebook=book) == cases(f"{V1}/series.json")


def test_a_value_packs_as_its_json_does():
    packed = tersely.pack(json.loads(DEPLOYMENTS))
    assert packed == tersely.pack_json(DEPLOYMENTS)
    assert tersely.count(packed) < tersely.count(tersely.pack_json(DEPLOYMENTS, level="plain", legend=True))
    assert tersely.count("1234567", tokenizer="mistral") == 7


def any_value(pick, depth=0):
    scalars = [None, True, 0, -0.0, 1.0, 1e22, 5e-324, pick.random(), 2**53 + 1, -(10**30), "", "1", 'é\n"\0😀', "a b"]
    kind = pick.randrange(4) if depth < 4 else 0
    if kind < 2:
        return pick.choice(scalars)
    items = [any_value(pick, depth + 1) for _ in range(pick.randrange(5))]
    return items * pick.choice([1, 4]) if kind == 2 else dict(zip(pick.sample(["a", "b/c", "", "1", "é"], 5), items))


def test_every_value_comes_back_with_its_types():
    pick = random.Random(1)
    for value in (any_value(pick) for _ in range(500)):
        assert repr(tersely.unpack(tersely.pack(value))) == repr(value)


def test_the_kin_of_json_types_are_written_as_those():
    ordered = OrderedDict(a=(enum.IntEnum("Big", {"ONE": 2**70}).ONE,), b=Decimal("19.90"))
    ordered.move_to_end("a")
    assert tersely.unpack_json(tersely.pack(ordered)) == f'{{"b":19.90,"a":[{2**70}]}}'
    assert tersely.unpack("12345678901234567.89", parse_float=Decimal) == Decimal("12345678901234567.89")
    assert tersely.unpack("[1e999]") == [Decimal("1e999")]


def test_what_json_cannot_hold_is_refused_with_its_path():
    cycle, deep = [], []
    cycle.append(cycle)
    for _ in range(600):
        deep = [deep]
    for value, words in [
        (float("nan"), "NaN"),
        (Decimal("Infinity"), "Infinity"),
        ({1: 2, "1": 3}, "two keys"),
        ({object(): 2}, "type object"),
        (b"\xff", "bytes"),
        (print, "builtin_function"),
        ("\ud800", "surrogate"),
        (cycle, "itself"),
        (deep, "deeper"),
    ]:
        with pytest.raises(ValueError, match=words) as raised:
            tersely.pack({"a/b": [0, value]})
        assert raised.value.path.startswith("/a~1b/1")


def test_an_error_has_its_place_and_crosses_processes():
    with pytest.raises(tersely.TerselyError, match=r"^line 2, column 8: .*hint") as raised:
        tersely.pack_json('{\n  "é": nope}')
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (type(copy), copy.code, copy.line, copy.column) == (tersely.InputError, "syntax", 2, 8)
    with pytest.raises(tersely.InputError, match=r"`level` is wrong.*`plain`"):
        tersely.pack(1, level="high")
    with pytest.raises(tersely.InputError, match="o200k"):
        tersely.count("", tokenizer="gpt")


def test_a_stream_goes_on_after_a_gap_from_a_full_frame():
    values = cases("examples/latency.jsonl")
    encoder, decoder = tersely.StreamEncoder(full_every=0), tersely.StreamDecoder()
    assert [decoder.decode(encoder.encode(value)).value for value in values] == values
    encoder.encode(values[0])
    with pytest.raises(tersely.InputError) as raised:
        decoder.decode(encoder.encode(values[1]))
    frame = decoder.decode(encoder.encode_json("[1.50]", full=True))
    assert (raised.value.code, frame.json, frame.full, frame.gap is None) == ("sequence", "[1.50]", True, False)


def test_a_codebook_is_learned_and_used():
    rows = json.loads(DEPLOYMENTS)["deployments"]
    book = tersely.Codebook(str(tersely.Codebook.learn(rows)))
    packed = tersely.pack(rows[0], codebook=book)
    assert book.name in packed and book.name in book.prompt
    assert tersely.unpack(packed, codebook=book) == rows[0]


def test_another_thread_runs_during_a_long_call():
    text, turns, done = json.dumps([json.loads(DEPLOYMENTS)] * 300), [0], threading.Event()

    def tick():
        while not done.wait(0.0005):
            turns[0] += 1

    threading.Thread(target=tick).start()
    tersely.count(text)
    done.set()
    assert turns[0] > 5


def test_the_examples_of_the_manual_run():
    blocks = re.findall(r"```python\n(.*?)```", read("bindings/python/README.md"), re.DOTALL)
    assert len(blocks) > 3
    for block in blocks:
        subprocess.run([sys.executable, "-c", block], check=True)
