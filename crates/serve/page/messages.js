// A timeline of messages, with the newest at its end.

import { latestOnly } from "./api.js";
import { card, updateCard } from "./card.js";
import { button, el, reconcile } from "./dom.js";

/** The id that follows one, as `kfx43` follows `kfx42`. */
const after = (id) => id.slice(0, 3) + (Number(id.slice(3)) + 1);

/** `query` chooses the messages, and `nothing` gives what stands where there are none. It opens at the message `hit`, or else at its end. */
export function timeline(title, query, nothing, hit = undefined) {
  const ask = latestOnly();
  const list = el("ol", { class: "messages", "aria-busy": true });
  const placeholder = el("div");
  /** The list ends before this id. With none, it follows the newest message. */
  let before;
  let shown = [];
  /** The message to scroll to, once it is drawn. */
  let target = hit;

  async function turnTo(id) {
    before = id;
    await refresh(true);
    scroller.focus({ preventScroll: true });
  }
  function goOn() {
    target = shown.at(-1).id;
    return refresh();
  }
  const earlier = button("Earlier", () => turnTo(shown[0].id));
  const later = button("Later", goOn);
  const latest = button("Back to the latest", () => turnTo(undefined));
  const scroller = el("div", { class: "scroller", tabindex: 0, role: "log", "aria-label": title, "data-steps": "" }, earlier, list, placeholder, later, latest);
  earlier.hidden = later.hidden = latest.hidden = true;

  const isAtEnd = () => scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 40;
  const isInUse = () => [...list.querySelectorAll("textarea")].some((answer) => answer.value && !answer.nextSibling.disabled);

  async function refresh(isTurned = false) {
    let answer = await ask("messages", target ? { ...query, around: target } : { ...query, before });
    if (!answer) return;
    if (target) before = answer.before ?? undefined;
    // All that this screenful held may have been answered, replayed or pruned.
    if (answer.messages.length === 0 && before !== undefined) return turnTo(undefined);

    // Newer messages must not push away those that someone is reading, whose states still change.
    const follows = isTurned || (isAtEnd() && !isInUse());
    const isShifted = answer.more && shown.length > 0 && answer.messages.at(-1).id !== shown.at(-1).id;
    const isHeld = isShifted && !follows && !target;
    if (isHeld) {
      const held = await ask("messages", { ...query, before: after(shown.at(-1).id) });
      if (!held) return;
      if (held.messages.length > 0) answer = held;
    }

    draw(answer);
    latest.hidden = before === undefined && !isHeld;
    later.hidden = latest.hidden || query.thread === undefined;
    if (target) reveal();
    else if (follows) scroller.scrollTop = scroller.scrollHeight;
  }

  function draw({ messages, more }) {
    shown = messages;
    list.removeAttribute("aria-busy");
    reconcile(list, messages, (message) => message.id, (message) => card(message, query), (item, message) => updateCard(item, message, query));
    earlier.hidden = !more;

    const words = messages.length === 0 ? [nothing()] : [];
    if (placeholder.textContent !== (words[0]?.textContent ?? "")) placeholder.replaceChildren(...words);
  }

  function reveal() {
    const article = [...list.querySelectorAll("article")].find((own) => own.dataset.id === target);
    target = undefined;
    article?.scrollIntoView({ block: "start" });
    article?.focus({ preventScroll: true });
  }

  return { element: el("section", { class: "timeline" }, el("h1", {}, title), scroller), refresh: () => refresh() };
}
