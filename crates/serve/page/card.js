// One message: its states, its text and its English, and what a person can do about it.

import { call, command, server } from "./api.js";
import { button, counted, el, number, route, threadLink, time } from "./dom.js";

const MOST_NAMED = 4;
const MOST_DEATHS_SHOWN = 12;

const chip = (state, words) => el("span", { class: `chip ${state}` }, words);

function stateInWords({ to, state, holder, failures }) {
  const by = holder && holder !== to ? ` by ${holder}` : "";
  return state + by + (failures ? `, ${counted(failures, "failure")}` : "");
}

/** A chip for each recipient, or for each state when they are many. */
function chips(delivery) {
  if (delivery.length <= MOST_NAMED) {
    return delivery.map((own) => chip(own.state, delivery.length > 1 ? `${own.to} ${stateInWords(own)}` : stateInWords(own)));
  }
  const counts = new Map();
  for (const { state } of delivery) counts.set(state, (counts.get(state) ?? 0) + 1);
  return [...counts].map(([state, count]) => chip(state, `${number(count)} ${state}`));
}

/** The text, with the words that were searched for marked, whatever their accents. */
function marked(text, search = "") {
  const words = search.normalize("NFD").replace(/[\u0300-\u036f]/g, "").split(/\s+/).filter(Boolean);
  if (words.length === 0) return text;
  const withAccents = (word) => [...word].map((letter) => `${letter.replace(/[\\^$.*+?()[\]{}|]/, "\\$&")}[\\u0300-\\u036f]*`).join("");
  const pattern = new RegExp(`(${words.map(withAccents).join("|")})`, "i");
  return text.normalize("NFD").split(pattern).map((part, place) => (place % 2 ? el("mark", {}, part.normalize()) : part.normalize()));
}

function head(message, { thread }) {
  const link = message.thread !== undefined && thread === undefined && el("a", { href: threadLink(message.thread, message.id) }, "Thread");
  return el(
    "div",
    { class: "head" },
    route(message.from, message.to),
    message.caution && el("span", { class: "chip warning", title: message.caution }, "unverified"),
    chips(message.delivery),
    message.unanswered && chip("unanswered", "unanswered"),
    message.supersededBy && chip("", `superseded by ${message.supersededBy}`),
    el("span", { class: "aside" }, link, el("code", {}, message.id), time(message.time)),
  );
}

function body(message, { search }) {
  const sent = el("pre", { class: "sent", "aria-label": "As sent" }, marked(message.text, search));
  const showAll = async ({ target }) => {
    const { text } = await call("text", { id: message.id });
    sent.replaceChildren(...[marked(text, search)].flat());
    sent.closest("article").focus({ preventScroll: true });
    target.remove();
  };
  const english = el("p", { class: "english" }, marked(message.english ?? "It is too long to put in plain English.", search));
  return el("div", { class: "body" }, el("div", {}, sent, message.bytes && button(`Show all ${number(message.bytes)} bytes`, showAll)), english);
}

/** A button that changes something, and says beside itself how that went. */
function action(label, doneWords, act) {
  const outcome = el("span", { role: "status" });
  const run = async ({ target }) => {
    target.disabled = true;
    try {
      await act();
      outcome.textContent = doneWords;
    } catch (error) {
      outcome.textContent = error.message;
      target.disabled = false;
    }
  };
  return [button(label, run), outcome];
}

/** For whom it died and why, and how to replay it. */
function deaths({ id, delivery }) {
  const dead = delivery.filter(({ state }) => state === "dead");
  if (dead.length === 0) return el("div", { class: "deaths", hidden: "" });

  const reasons = dead.slice(0, MOST_DEATHS_SHOWN).map(({ to, reason }) => el("li", {}, "For ", el("bdi", {}, to), `, dead: ${reason}`));
  const others = dead.length > MOST_DEATHS_SHOWN && el("li", {}, `And for ${dead.length - MOST_DEATHS_SHOWN} more.`);
  const replay = server.mayWrite && action("Replay", "Replayed.", () => call("replay", { id }, ""));
  return el("div", { class: "deaths" }, el("ul", { class: "dead" }, reasons, others), el("p", { class: "bar" }, replay, "To replay it:", el("code", {}, command(`dead replay ${id}`))));
}

function answering({ id, from }) {
  if (!server.mayWrite) return el("p", { class: "answer bar" }, "To answer:", el("code", {}, command(`send --from human --reply-to ${id} '…'`)));
  const text = el("textarea", { rows: 1, "aria-label": `Your answer to ${from}`, placeholder: "Answer as human" });
  return el("div", { class: "answer bar" }, text, action("Answer", "Sent.", () => call("answer", { id }, text.value)));
}

const isForPerson = (message) => message.unanswered && message.from !== "human";

export function card(message, query) {
  const open = (event) => event.key === "Enter" && event.target === event.currentTarget && event.target.querySelector(".head a")?.click();
  const attributes = { tabindex: -1, "data-step": "", "data-id": message.id, onkeydown: open };
  return el("li", {}, el("article", attributes, head(message, query), body(message, query), deaths(message), isForPerson(message) && answering(message)));
}

/** Draws a card's states anew. What its reader has opened, scrolled or typed stays. */
export function updateCard(item, message, query) {
  item.querySelector(".head").replaceWith(head(message, query));
  item.querySelector(".deaths").replaceWith(deaths(message));
  if (!isForPerson(message)) item.querySelector(".answer")?.remove();
  return item;
}
