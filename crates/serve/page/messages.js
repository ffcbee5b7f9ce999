// A timeline of messages, with the newest at its end.

import { call, latestOnly } from "./api.js";
import { button, counted, el, number, reconcile, route, threadLink, time } from "./dom.js";

const MOST_NAMED = 4;

/** A chip for each recipient, or for each state when they are many. */
function chips(delivery) {
  const chip = (state, words) => el("span", { class: `chip ${state}` }, words);
  const told = ({ to, state, reason, holder, failures }) =>
    [state, holder && holder !== to && ` by ${holder}`, failures && `, ${counted(failures, "failure")}`, reason && `: ${reason}`].filter(Boolean).join("");
  if (delivery.length <= MOST_NAMED) {
    return delivery.map((own) => chip(own.state, delivery.length > 1 ? `${own.to} ${told(own)}` : told(own)));
  }
  const counts = new Map();
  for (const { state } of delivery) counts.set(state, (counts.get(state) ?? 0) + 1);
  return [...counts].map(([state, count]) => chip(state, `${number(count)} ${state}`));
}

/** The text, with the words that were searched for marked. */
function marked(text, search = "") {
  const words = search.split(/\s+/).filter(Boolean);
  if (words.length === 0) return text;
  const pattern = new RegExp(`(${words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|")})`, "i");
  return text.split(pattern).map((part, place) => (place % 2 ? el("mark", {}, part) : part));
}

function card(message, { thread, search }) {
  const sent = el("pre", { class: "sent", "aria-label": "As sent" }, marked(message.text, search));
  const showAll = async ({ target }) => {
    sent.textContent = (await call("text", { id: message.id })).text;
    sent.closest("article").focus({ preventScroll: true });
    target.remove();
  };
  const link = message.thread !== undefined && thread === undefined && el("a", { href: threadLink(message.thread) }, "Thread");
  const open = (event) => event.key === "Enter" && event.target === event.currentTarget && link && link.click();
  const head = el(
    "div",
    { class: "head" },
    route(message.from, message.to),
    chips(message.delivery),
    message.unanswered && el("span", { class: "chip unanswered" }, "unanswered"),
    message.supersededBy && el("span", { class: "chip" }, `superseded by ${message.supersededBy}`),
    el("span", { class: "aside" }, link, el("code", {}, message.id), time(message.time)),
  );
  const english = el("p", { class: "english" }, message.english ?? "It is too long to put in plain English.");
  const body = el("div", { class: "body" }, el("div", {}, sent, message.bytes && button(`Show all ${number(message.bytes)} bytes`, showAll)), english);
  return el("li", {}, el("article", { tabindex: -1, "data-step": "", onkeydown: open }, head, body));
}

/** `query` chooses the messages, and `nothing` stands where there are none. */
export function timeline(title, query, nothing) {
  const [ask, list] = [latestOnly(), el("ol", { class: "messages", "aria-busy": true })];
  let [before, first] = [undefined, undefined];
  const turnTo = async (id) => {
    before = id;
    await refresh(true);
    scroller.focus({ preventScroll: true });
  };
  const [earlier, latest] = [button("Earlier", () => turnTo(first)), button("Back to the latest", () => turnTo(undefined))];
  const scroller = el("div", { class: "scroller", tabindex: 0, role: "log", "aria-label": title, "data-steps": "" }, earlier, list, nothing, latest);
  earlier.hidden = latest.hidden = nothing.hidden = true;

  async function refresh(isTurned = false) {
    // Newer messages must not push away those that someone has scrolled up to read.
    const isAtEnd = isTurned || scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 40;
    const answer = await ask("messages", { ...query, before });
    if (!answer) return;
    list.removeAttribute("aria-busy");
    const isShifted = answer.more && first !== undefined && answer.messages[0].id !== first;
    latest.hidden = before === undefined && (isAtEnd || !isShifted);
    if (isShifted && !isAtEnd) return;
    first = answer.messages[0]?.id;
    reconcile(list, answer.messages, (message) => message.id, (message) => card(message, query));
    [earlier.hidden, nothing.hidden] = [!answer.more, answer.messages.length > 0];
    if (isAtEnd) scroller.scrollTop = scroller.scrollHeight;
  }

  return { element: el("section", { class: "timeline" }, el("h1", {}, title), scroller), refresh: () => refresh() };
}
