// Node's half of `bindings/bench/compare.py`: it reads a list of JSON texts, and writes each codec's seconds and packed texts.

import { readFileSync } from "node:fs";

import * as toon from "@toon-format/toon";
import { pack, unpack } from "tersely";

const values = JSON.parse(readFileSync(0, "utf8")).map((text) => JSON.parse(text));
const codecs = Object.entries({ Tersely: [pack, unpack], TOON: [toon.encode, toon.decode] }).map(([name, [encode, decode]]) => {
  const texts = values.map((value) => encode(value));
  return { name, texts, jobs: [() => values.forEach((value) => encode(value)), () => texts.forEach((text) => decode(text))], seconds: [Infinity, Infinity] };
});

// In turn, so that a busy machine slows them all alike.
for (const started = performance.now(); performance.now() - started < 3000; ) {
  for (const { jobs, seconds } of codecs) {
    jobs.forEach((job, place) => {
      const start = performance.now();
      job();
      seconds[place] = Math.min(seconds[place], (performance.now() - start) / 1000);
    });
  }
}
console.log(JSON.stringify(codecs));
