// The tools of tools.py, for Node.

import { readFileSync } from "node:fs";

import { tool } from "ai";
import { z } from "zod";

const records = (number, reviver) => JSON.parse(readFileSync(`records/${number}.json`, "utf8"), reviver);
const withDate = (_, cell) => (/^\d{4}-\d\d-\d\dT[\d:.]+Z$/.test(cell) ? new Date(cell) : cell);
const quoted = (cell) => (/[",\n]/.test(cell) ? `"${String(cell).replaceAll('"', '""')}"` : cell);

class Record {
  constructor(fields) {
    Object.assign(this, fields);
  }

  toJSON() {
    return { ...this };
  }
}

function csv(rows) {
  const names = [...new Set(rows.flatMap(Object.keys))];
  return [names, ...rows.map((row) => names.map((name) => row[name]))].map((cells) => cells.map(quoted).join(",")).join("\n");
}

const returning = (execute) => tool({ inputSchema: z.object({}), execute });

export const tools = {
  as_dicts: returning(() => ({ items: records(0) })),
  as_models: returning(() => records(1).map((row) => new Record(row))),
  as_rows: returning(() => records(2, withDate)),
  as_csv: returning(() => csv(records(3))),
  after_a_sentence: returning(() => `Found ${records(4).length} records:\n${JSON.stringify(records(4))}`),
};
export const question = "What has changed?";
