import assert from "node:assert/strict";
import { test } from "node:test";

import * as cl100k from "gpt-tokenizer/encoding/cl100k_base";
import * as o200k from "gpt-tokenizer/encoding/o200k_base";
import { Codebook, count, pack, packAsync, packJson, StreamDecoder, StreamEncoder, TerselyError, unpack, unpackAsync, unpackJson } from "tersely";

import { cases, DEPLOYMENTS, read } from "./fixtures.mjs";

const V1 = "crates/pack/tests/fixtures/v1";

test("the cases of the grammar", () => {
  for (const { packed, json } of cases("crates/pack/tests/conformance/valid.jsonl")) {
    assert.deepEqual([unpackJson(packed), unpackJson(packJson(json))], [json, json]);
  }
  for (const { packed, error: code } of cases("crates/pack/tests/conformance/invalid.jsonl")) {
    assert.throws(() => unpack(packed), (error) => error instanceof TerselyError && error.code === code.replace("_", "-") && error.line > 0);
  }
});

test("what version 1 stored opens", () => {
  const codebook = new Codebook(read(`${V1}/series-book.packed`));
  assert.equal(unpackJson(read(`${V1}/full.packed`)), read(`${V1}/mixed.json`).trimEnd());
  assert.deepEqual(unpack(read(`${V1}/series-with-book.packed`), { codebook }), cases(`${V1}/series.json`));
});

test("counts agree with an independent implementation", () => {
  for (const text of [DEPLOYMENTS, packJson(DEPLOYMENTS), " ".repeat(3000), "", "<|endoftext|> naïve 名前 😀\r\n\r\n  it's 1234567"]) {
    const theirs = [o200k, cl100k].map(({ encode }) => encode(text, { disallowedSpecial: new Set() }).length);
    assert.deepEqual([count(text), count(text, { tokenizer: "cl100k" })], theirs);
  }
});

test("every value comes back with its types", () => {
  let seed = 1;
  const below = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
  const scalars = [null, true, 0, -0, 0.1, 1e21, 2 ** 60, 5e-324, 2 ** 53 - 1, 2n ** 53n, -(10n ** 30n), "", ":12345678901234567890", 'é\n"\0😀\\'];
  const any = (depth) => {
    const kind = depth < 4 ? below(4) : 0;
    if (kind < 2) return scalars[below(scalars.length)];
    const items = Array.from({ length: below(5) }, () => any(depth + 1));
    return kind === 2 ? items : Object.fromEntries(items.map((item, place) => [["a", "__proto__", "", "1"][place], item]));
  };
  for (const value of Array.from({ length: 500 }, () => any(0))) assert.deepEqual(unpack(pack(value)), value);
  assert.equal(pack(JSON.parse(DEPLOYMENTS)), packJson(DEPLOYMENTS));
  assert.deepEqual(unpack(pack({ at: new Date(0), absent: undefined })), { at: "1970-01-01T00:00:00.000Z" });
});

test("what JSON can't hold is refused with its path, and a fault in a text with its place", () => {
  const cycle = [];
  cycle.push(cycle);
  for (const value of [NaN, undefined, () => 1, Symbol("s"), new Map(), new Uint8Array(1), new Date(NaN), "\ud800", cycle]) {
    assert.throws(() => pack({ "a/b": [0, value] }), { code: "value", path: /^\/a~1b\/1/ });
  }
  assert.throws(() => packJson('{\n  "é": nope}'), { code: "syntax", line: 2, column: 8 });
  assert.throws(() => packJson('"a\ud800"'), { code: "encoding", column: 3 });
  assert.throws(() => unpack("[1e999]"), /can't hold 1e999/);
  assert.throws(() => pack(1, { legnd: true }), /unknown field `legnd`/);
});

test("a stream keeps the order of its calls, and a codebook is learned", async () => {
  const [values, encoder, decoder] = [cases("examples/latency.jsonl"), new StreamEncoder({ fullEvery: 0 }), new StreamDecoder()];
  const frames = await Promise.all(values.map((value) => encoder.encodeAsync(value)));
  assert.deepEqual(frames.map((frame) => decoder.decode(frame).value), values);
  assert.equal(decoder.decode(encoder.encodeJson("[1.50]", { full: true })).json, "[1.50]");

  const rows = JSON.parse(DEPLOYMENTS).deployments;
  const codebook = new Codebook(String(await Codebook.learn(rows, { maxTokens: 1000 })));
  const packed = await packAsync(rows[0], { codebook });
  assert.ok(packed.includes(codebook.name));
  assert.deepEqual(await unpackAsync(packed, { codebook }), rows[0]);
  await assert.rejects(unpackAsync(packed), { code: "codebook" });
});

test("the event loop turns during a long call", async () => {
  let turns = 0;
  const ticking = setInterval(() => turns++, 0);
  await packAsync(Array.from({ length: 100_000 }, (_, id) => ({ id, name: `n${id}` })));
  clearInterval(ticking);
  assert.ok(turns > 5);
});
