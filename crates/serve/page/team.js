// Who is there, the tasks, and the reservations.

import { command, latestOnly } from "./api.js";
import { el, reconcile, route, threadLink, time } from "./dom.js";

/** A table whose rows are kept up to date, or some words if it has none. */
function section(title, headings, keyOf, cellsOf, nothing) {
  const rows = el("tbody");
  const table = el("table", { class: "words" }, el("thead", {}, el("tr", {}, headings.map((heading) => el("th", { scope: "col" }, heading)))), rows);
  const words = el("p");
  const row = (item) => el("tr", {}, cellsOf(item).map((cell, place) => el("td", { "data-label": headings[place] }, cell)));

  function show(items) {
    reconcile(rows, items, keyOf, row);
    table.hidden = items.length === 0;
    words.textContent = items.length === 0 ? nothing() : "";
  }
  return { element: el("section", {}, el("h2", {}, title), table, words), show };
}

function agentCells({ name, role, groups, pending, present, since, worktree, branch, doing }) {
  const state = since && [el("span", { class: `chip ${present ? "done" : ""}` }, present ? "here" : "away"), " since ", time(since)];
  const place = worktree && worktree + (branch ? ` (${branch})` : "");
  return [el("bdi", {}, role ? `${name} (${role})` : name), state, place, doing, groups.join(", "), String(pending)];
}

function taskCells({ id, state, holder, from, to, title, thread, time: sent }) {
  const link = el("a", { href: threadLink(thread ?? id, id), "data-step": "" }, title);
  return [link, el("span", { class: `chip ${state}` }, state), holder, route(from, to), time(sent)];
}

const reservationCells = ({ pattern, holder, until, reason }) => [el("code", {}, pattern), holder, time(until), reason];

export function teamView() {
  const ask = latestOnly();
  const sections = {
    agents: section("Agents", ["Agent", "Presence", "Worktree", "On", "Groups", "Pending"], (agent) => agent.name, agentCells, () => `None yet. \`${command("agent add NAME")}\` adds one.`),
    tasks: section("Tasks", ["Task", "State", "Holder", "Route", "Sent"], (task) => task.id, taskCells, () => "None yet. A DO or a REQ stands here."),
    reservations: section("Reservations", ["Pattern", "Holder", "Until", "Reason"], (held) => held.pattern, reservationCells, () => "Nothing is reserved."),
  };

  async function refresh() {
    const answer = await ask("team");
    if (!answer) return;
    for (const [name, own] of Object.entries(sections)) own.show(answer[name]);
  }
  const report = el("div", { class: "report", "data-steps": "" }, Object.values(sections).map((own) => own.element));
  return { element: el("section", { class: "sheet" }, el("h1", {}, "Team"), report), refresh };
}
