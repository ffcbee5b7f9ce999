// Paste JSON or a message, and see it packed or checked.

import { latestOnly } from "./api.js";
import { button, el, empty, number, saving, tile } from "./dom.js";

const issue = (title, place) => ({
  number: 412 + place,
  title,
  state: place % 3 ? "open" : "closed",
  url: `https://git.example.com/acme/shop/issues/${412 + place}`,
  author: { login: place % 2 ? "builder" : "planner", bot: true },
});

const EXAMPLES = {
  JSON: JSON.stringify(["Cart forgets coupons", "Search ignores accents", "Slow checkout", "Wrong tax on refunds", "Mail in the wrong language"].map(issue), null, 2),
  AIL: "planner→builder:DO:task:build|mode:prod|ttl:10m",
  A2AL: "from=builder(DEV); to=planner(PM); date=2026-05-13; topic=login\nT-7 done; tests 21/21; CI green; merge?",
};

const KINDS = { json: "JSON", ail: "AIL command", a2al: "A2AL note", acl: "ACL workflow", text: "Plain text" };

const part = (title, content) => content && el("section", {}, el("h2", {}, title), content);

function problem({ severity, message, hint, place }) {
  const where = place && `Line ${place.line}, column ${place.column}: `;
  return el("li", {}, el("span", { class: `chip ${severity}` }, severity), " ", where, message, el("p", {}, hint));
}

function outcome({ kind, tokens, tokenizer, minifiedTokens, packedTokens, packed, problems, english, form }) {
  const counts = packed
    ? [tile("Minified", number(minifiedTokens)), tile("Packed", number(packedTokens)), tile("Saved", saving(tokens, packedTokens))]
    : [tile("Read as", KINDS[kind])];
  return [
    el("dl", { class: "tiles" }, tile(`Tokens (${tokenizer})`, number(tokens)), counts),
    part("Packed", packed && el("pre", { class: "rows", tabindex: 0 }, packed)),
    part("Problems", !packed && (problems.length > 0 ? el("ul", { class: "problems" }, problems.map(problem)) : el("p", {}, "None."))),
    part("In plain English", english && el("p", { class: "english" }, english)),
    part("JSON form", form && el("pre", { tabindex: 0 }, form)),
  ].filter(Boolean);
}

export function playgroundView() {
  const [ask, output] = [latestOnly(), el("div", { class: "report", "aria-live": "polite" })];
  let timer;
  const soon = () => {
    clearTimeout(timer);
    timer = setTimeout(run, 120);
  };
  const input = el("textarea", { "aria-label": "JSON or a message", placeholder: "Paste JSON, AIL or A2AL", spellcheck: "false", oninput: soon });
  const [plain, legend] = [0, 1].map(() => el("input", { type: "checkbox", onchange: run }));
  const nothing = empty("Paste JSON or a message", "JSON is packed, and a message is checked and put in plain English. Nothing is sent to an agent or stored.");

  async function run() {
    try {
      const answer = await ask("try", { plain: plain.checked, legend: legend.checked }, input.value);
      if (answer) output.replaceChildren(...(input.value.trim() ? outcome(answer) : [nothing]));
    } catch (error) {
      output.replaceChildren(empty("That didn't work", error.message));
    }
  }

  const show = (text) => {
    input.value = text;
    return run();
  };
  const examples = Object.entries(EXAMPLES).map(([name, text]) => button(`${name} example`, () => show(text)));
  const bar = el("div", { class: "bar" }, el("h1", {}, "Playground"), examples, el("label", {}, plain, "Plain level"), el("label", {}, legend, "Legend"));
  output.append(nothing);
  return { element: el("section", { class: "sheet wide" }, bar, el("div", { class: "pair" }, input, output)), refresh() {} };
}
