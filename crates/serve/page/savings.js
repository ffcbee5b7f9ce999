// The ledger as a chart: tokens before and after, and money, by day, source and model.

import { latestOnly } from "./api.js";
import { el, empty, number, saving, svg, tile } from "./dom.js";

const [HEIGHT, LEFT, BOTTOM, TOP] = [280, 52, 26, 10];
/** The room that the label of a day needs. */
const LABEL_WIDTH = 70;
const FIRST_STEPS = ["tersely launch claude", "tersely gateway --upstream https://api.openai.com"];

const sourceOf = ({ source, server }) => (server ? `${server} (${source})` : source);

function sum(rows) {
  const total = (key) => rows.reduce((sofar, row) => sofar + (row[key] ?? 0), 0);
  return Object.fromEntries(["results", "before", "after", "savedCost", "fullCost"].map((key) => [key, total(key)]));
}

function dollars(amount) {
  const digits = amount !== 0 && Math.abs(amount) < 0.1 ? 4 : 2;
  return amount.toLocaleString("en-US", { style: "currency", currency: "USD", minimumFractionDigits: digits, maximumFractionDigits: digits });
}

/** What was saved, and its share of the whole bill. Rows with no price have neither. */
function money({ savedCost, fullCost }) {
  return fullCost > 0 ? [dollars(savedCost), `${((100 * savedCost) / fullCost).toFixed(1)}%`] : ["–", "–"];
}

/** A round step, of which four or fewer reach the most. */
function stepFor(most) {
  const power = 10 ** Math.floor(Math.log10(Math.max(most, 4) / 4));
  return power * [1, 2, 5, 10].find((factor) => 4 * factor * power >= most);
}

/** The chart is drawn at its real width, as scaling it down would shrink its labels. */
const chartWidth = () => Math.min(1000, innerWidth - 70);

function chart(days, rows) {
  const fullWidth = chartWidth();
  const sums = days.map((day) => sum(rows.filter((row) => row.day === day)));
  const most = Math.max(1, ...sums.flatMap(({ before, after }) => [before, after]));
  const step = stepFor(most);
  const steps = Math.ceil(most / step);
  const y = (tokens) => HEIGHT - BOTTOM - ((HEIGHT - BOTTOM - TOP) * tokens) / (steps * step);
  const slot = (fullWidth - LEFT) / days.length;
  const rules = Array.from({ length: steps + 1 }, (_, place) => [
    svg("line", { x1: LEFT, x2: fullWidth, y1: y(place * step), y2: y(place * step) }),
    svg("text", { x: LEFT - 8, y: y(place * step) + 4, "text-anchor": "end" }, (place * step).toLocaleString("en-US", { notation: "compact" })),
  ]);
  const columns = sums.map(({ before, after }, place) => {
    const middle = LEFT + slot * (place + 0.5);
    const width = Math.min(slot * 0.38, 36);
    const bar = (kind, x, tokens) => svg("rect", { class: kind, x, width, y: y(tokens), height: y(0) - y(tokens), rx: 1.5 });
    const isLabelled = (days.length - 1 - place) % Math.ceil((days.length * LABEL_WIDTH) / fullWidth) === 0;
    return svg(
      "g",
      {},
      svg("title", {}, `${days[place]}: ${number(before)} before, ${number(after)} after`),
      bar("before", middle - width, before),
      bar("after", middle, after),
      isLabelled && svg("text", { x: Math.min(middle, fullWidth - 18), y: HEIGHT - 6, "text-anchor": "middle" }, days[place].slice(5)),
    );
  });
  return svg("svg", { viewBox: `0 0 ${fullWidth} ${HEIGHT}`, role: "img", "aria-label": "Tokens before and after, by day" }, rules.flat(), columns);
}

function table(heading, rows, nameOf, order) {
  const groups = [...new Set(rows.map(nameOf))].map((name) => Object.assign(sum(rows.filter((row) => nameOf(row) === name)), { name }));
  const most = Math.max(1, ...groups.flatMap(({ before, after }) => [before, after]));
  const bar = (kind, y, tokens) => svg("rect", { class: kind, y, height: 6, width: (100 * tokens) / most });
  const isPriced = sum(rows).fullCost > 0;
  const labels = ["Results", "Before", "After", "Saved", ...(isPriced ? ["In money", "Of the bill"] : [])];
  const line = ({ name, results, before, after, ...costs }) =>
    el(
      "tr",
      {},
      el("th", { scope: "row" }, name),
      el("td", { class: "bars" }, svg("svg", { viewBox: "0 0 100 13", preserveAspectRatio: "none", "aria-hidden": true }, bar("before", 0, before), bar("after", 7, after))),
      [number(results), number(before), number(after), saving(before, after), ...(isPriced ? money(costs) : [])].map((cell, place) => el("td", { "data-label": labels[place] }, cell)),
    );
  const headings = [heading, "Tokens", ...labels].map((cell) => el("th", { scope: "col" }, cell));
  return el("table", {}, el("thead", {}, el("tr", {}, headings)), el("tbody", {}, groups.toSorted(order).map(line)));
}

function report(days, rows) {
  if (rows.length === 0) {
    return [empty("Nothing is recorded for these days", "The gateway and the MCP proxy record what they save. To set one up:", FIRST_STEPS)];
  }
  const total = sum(rows);
  const { results, before, after } = total;
  const saved = rows.some((row) => row.isMeasured) ? "Would be saved" : "Saved";
  const tiles = [tile("Tool results", number(results)), tile("Tokens before", number(before)), tile("Tokens after", number(after)), tile(saved, saving(before, after))];
  if (total.fullCost > 0) {
    const [amount, share] = money(total);
    tiles.push(tile(`${saved} of ${dollars(total.fullCost)}`, amount), tile("Of the whole bill", share));
  }
  const mostTokens = (one, other) => other.before - one.before;
  const withModel = rows.filter((row) => row.model);
  const key = el("figcaption", {}, el("span", { class: "key before" }, "Before"), el("span", { class: "key after" }, "After"), "Days are in UTC. For Claude, counts are an estimate.");
  return [
    el("dl", { class: "tiles" }, tiles),
    el("figure", {}, chart(days, rows), key),
    table("Source", rows, sourceOf, mostTokens),
    ...(withModel.length > 0 ? [table("Model", withModel, (row) => row.model, mostTokens)] : []),
    el("details", {}, el("summary", {}, "The days as a table"), table("Day", rows, (row) => row.day, (one, other) => other.name.localeCompare(one.name))),
  ];
}

/** What was only measured is not added to what was saved. */
function shownRows(rows, chosen) {
  if (chosen) return rows.filter((row) => sourceOf(row) === chosen);
  const real = rows.filter((row) => !row.isMeasured);
  return real.length > 0 ? real : rows;
}

export function savingsView() {
  const [ask, content] = [latestOnly(), el("div", { class: "report" })];
  const spans = [7, 30, 90, 365].map((days) => el("option", { value: days, selected: days === 30 }, `Last ${days} days`));
  const span = el("select", { "aria-label": "Days", onchange: refresh }, spans);
  const source = el("select", { "aria-label": "Source", onchange: refresh });
  let shown;

  async function refresh() {
    const answer = await ask("savings", { days: span.value });
    const state = JSON.stringify([answer, source.value, chartWidth()]);
    if (!answer || state === shown) return;
    shown = state;
    const names = [...new Set(answer.rows.map(sourceOf))].toSorted();
    const chosen = names.includes(source.value) ? source.value : "";
    source.replaceChildren(...["", ...names].map((name) => el("option", { value: name, selected: name === chosen }, name || "All sources")));
    const wasOpen = content.querySelector("details")?.open;
    content.replaceChildren(...report(answer.days, shownRows(answer.rows, chosen)));
    if (wasOpen) content.querySelector("details")?.setAttribute("open", "");
  }

  return { element: el("section", { class: "sheet" }, el("div", { class: "bar" }, el("h1", {}, "Savings"), source, span), content), refresh };
}
