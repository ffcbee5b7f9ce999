/** A fault, with its stable `code`, a `hint`, and its place: `line` and `column` in a text, or `path` in a value. */
export class TerselyError extends Error {
  override name = "TerselyError";
  code = "";
  declare hint?: string;
  declare line?: number;
  declare column?: number;
  declare path?: string;
}

/** The bus refuses or fails. `code` is `invalid`, `forbidden`, `unknown`, `conflict`, `full`, `timeout` or `store`. */
export class BusError extends TerselyError {
  override name = "BusError";
}

/** A fault in a message. `pos` is its index in `source`. */
export class AILError extends TerselyError {
  override name = "AILError";
  pos: number;
  source: string;

  constructor(message: string, pos = 0, source = "") {
    super(message);
    this.pos = pos;
    this.source = source;
  }
}

/** A string in a message can't be read. */
export class LexerError extends AILError {
  override name = "LexerError";
}

/** The text of a message can't be read. */
export class ParseError extends AILError {
  override name = "ParseError";
}

/** A message can't be written or sent. */
export class ValidationError extends AILError {
  override name = "ValidationError";
}

/** @internal */
export interface Fault {
  kind: "input" | "message" | "bus";
  code: string;
  message: string;
  hint?: string | null;
  line?: number | null;
  column?: number | null;
  path?: string | null;
}

/** The engine counts characters, and a string's index counts UTF-16 units. */
function indexIn(source: string, line: number, column: number): number {
  const lines = source.split(/(?<=\n|\r(?!\n))/, line);
  const before = Array.from((lines.pop() ?? "").slice(0, 2 * column)).slice(0, column - 1);
  return lines.join("").length + before.join("").length;
}

/** @internal */
export function described({ message, hint, line, column, path }: Fault): string {
  const place = path ? `at ${path.slice(0, 200)}: ` : line ? `line ${line}, column ${column}: ` : "";
  return `${place}${message}${hint ? ` (hint: ${hint})` : ""}`;
}

/** @internal */
export function fromFault(fault: Fault, source = ""): TerselyError {
  const { kind, code, hint, line, column, path } = fault;
  const isOfString = code === "bad-escape" || (code === "cut-off" && fault.message.includes('"'));
  const OfMessage = !line ? ValidationError : isOfString ? LexerError : ParseError;
  const error =
    kind === "message"
      ? new OfMessage(described(fault), line && column ? indexIn(source, line, column) : 0, source)
      : new (kind === "bus" ? BusError : TerselyError)(described(fault));
  const known = Object.entries({ code, hint, line, column, path }).filter(([, value]) => value !== null && value !== undefined);
  return Object.assign(error, Object.fromEntries(known));
}
