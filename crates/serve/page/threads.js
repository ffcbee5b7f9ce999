// The threads, beside the messages of one of them or of all.

import { command, latestOnly } from "./api.js";
import { button, counted, el, empty, reconcile, route, threadLink, time } from "./dom.js";
import { timeline } from "./messages.js";

const FIRST_STEPS = ["agent add planner", "agent add builder", "send --from planner --to builder --topic login 'T-7 ready; build?'"];

function row(thread) {
  const link = el(
    "a",
    { href: threadLink(thread.name), "data-step": "", "aria-current": thread.isOpen && "true" },
    el("span", { class: "line" }, el("bdi", { class: "title" }, thread.title), time(thread.time)),
    el(
      "span",
      { class: "line" },
      route(thread.from, thread.to),
      thread.unanswered && el("span", { class: "chip unanswered" }, "unanswered"),
      el("span", { class: "count", title: counted(thread.count, "message") }, String(thread.count)),
    ),
  );
  return el("li", {}, link);
}

function messagesOf(thread, hit) {
  if (thread === undefined) {
    return timeline("All messages", {}, () => empty("No messages yet", "They appear here as they are sent. To try it, run this in the same project:", FIRST_STEPS.map(command)));
  }
  return timeline(`Thread ${thread}`, { thread }, () => empty("There is no such thread", "Its messages may have been pruned."), hit);
}

export function threadsView() {
  const [ask, list] = [latestOnly(), el("ul")];
  let [before, last, open, messages] = [undefined, undefined, undefined, messagesOf(undefined)];
  let listed;
  const turnTo = async (id) => {
    before = id;
    await refreshList();
    side.scrollTop = 0;
    list.querySelector("a")?.focus({ preventScroll: true });
  };
  const [older, newest] = [button("Older", () => turnTo(last)), button("Back to the newest", () => turnTo(undefined))];
  const total = el("span", { class: "aside" });
  const all = el("a", { href: "#/threads", "data-step": "" }, el("span", { class: "line" }, el("span", { class: "title" }, "All messages"), total));
  const side = el("nav", { class: "threads", "aria-label": "Threads", "data-steps": "" }, all, newest, list, older);
  older.hidden = newest.hidden = true;

  async function refreshList() {
    const answer = await ask("threads", { before });
    if (!answer) return;
    if (answer.threads.length === 0 && before !== undefined) return turnTo(undefined);
    last = answer.threads.at(-1)?.last;
    const threads = answer.threads.map((thread) => Object.assign(thread, { isOpen: thread.name === open }));
    reconcile(list, threads, (thread) => thread.name, row);
    [older.hidden, newest.hidden] = [!answer.more, before === undefined];
  }

  return {
    element: el("div", { class: "split" }, side, messages.element),
    choose(thread, hit) {
      const next = messagesOf(thread, hit);
      messages.element.replaceWith(next.element);
      [open, messages] = [thread, next];
      all.setAttribute("aria-current", thread === undefined);
    },
    refresh(news) {
      if (news) total.textContent = (news.partial ? "the last " : "") + counted(news.messages, "message");
      // Only a new message changes the list.
      const state = JSON.stringify([news?.through, news?.messages, open]);
      const listing = state !== listed && refreshList().then(() => (listed = state));
      return Promise.all([listing, messages.refresh()]);
    },
  };
}
