"""The Python and Node packages beside `gcf-python` and `@toon-format/toon`: speed and tokens, in one run.

    python bindings/bench/compare.py LABEL=FOLDER... [--chart FILE]

It needs both packages built, and `pip install gcf-python`.
"""

import argparse
import importlib
import json
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import chart
import tersely

BUDGET_SECONDS = 3


@dataclass
class Run:
    """What one codec made of a folder, and its best seconds to pack and to unpack all of it."""

    language: str
    name: str
    texts: list[str]
    seconds: list[float]


def timed(job: Callable[[Any], object], inputs: list[Any]) -> float:
    started = time.perf_counter()
    for one in inputs:
        job(one)
    return time.perf_counter() - started


def in_python(texts: list[str]) -> list[Run]:
    gcf, values = importlib.import_module("gcf"), [json.loads(text) for text in texts]
    codecs = {"Tersely": (tersely.pack, tersely.unpack), "GCF": (gcf.encode_generic, gcf.decode_generic)}
    runs = [Run("Python", name, list(map(pack, values)), [float("inf")] * 2) for name, (pack, _) in codecs.items()]
    end = time.perf_counter() + BUDGET_SECONDS
    # In turn, so that a busy machine slows them all alike.
    while time.perf_counter() < end:
        for run, (pack, unpack) in zip(runs, codecs.values()):
            run.seconds = list(map(min, run.seconds, [timed(pack, values), timed(unpack, run.texts)]))
    return runs


def in_node(texts: list[str]) -> list[Run]:
    script = Path(__file__).parents[1] / "node/bench.mjs"
    done = subprocess.run(["node", script], input=json.dumps(texts).encode(), stdout=subprocess.PIPE, check=True)
    return [Run("Node", run["name"], run["texts"], run["seconds"]) for run in json.loads(done.stdout)]


def compare(label: str, folder: Path) -> dict[str, float]:
    """Prints a table, and gives each codec's tokens over those of minified JSON, as the geometric mean of the files."""
    paths = sorted(folder.glob("*.json"))
    if not paths:
        raise SystemExit(f"{folder} has no .json files")
    texts = [tersely.unpack_json(tersely.pack_json(path.read_text(encoding="utf-8-sig"))) for path in paths]
    megabytes = sum(len(text.encode()) for text in texts) / 1e6
    tokens: dict[str, float] = {}
    print(f"\n{label}: {len(texts)} files, {megabytes:.2f} MB\n{'':15} tokens  pack MB/s  unpack MB/s")
    for ours, peer in (in_python(texts), in_node(texts)):
        for run in (ours, peer):
            ratio = statistics.geometric_mean(
                tersely.count(own) / tersely.count(text) for own, text in zip(run.texts, texts)
            )
            tokens.setdefault(run.name, ratio)
            print(
                f"{run.language:7}{run.name:8} {ratio:6.3f} {megabytes / run.seconds[0]:10.1f} {megabytes / run.seconds[1]:12.1f}"
            )
        print(
            f"{'':7}{'times the peer':15} {peer.seconds[0] / ours.seconds[0]:10.1f} {peer.seconds[1] / ours.seconds[1]:12.1f}"
        )
    return tokens


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", metavar="LABEL=FOLDER")
    parser.add_argument("--chart", type=Path, help="draw the tokens as SVG")
    arguments = parser.parse_args()
    named = (given.rpartition("=") for given in arguments.folders)
    tokens = {label or folder: compare(label or folder, Path(folder)) for label, _, folder in named}
    if arguments.chart:
        arguments.chart.write_text(chart.drawn(tokens), encoding="utf-8")


if __name__ == "__main__":
    main()
