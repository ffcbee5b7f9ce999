// Builds elements. A string only ever becomes a text node or an attribute's value, never markup.

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== undefined && value !== false) element.setAttribute(name, value);
  }
  element.append(...children.flat().filter(Boolean));
  return element;
}

export const el = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const button = (label, onclick) => el("button", { type: "button", onclick }, label);

export const number = (count) => count.toLocaleString("en-US");

export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export const saving = (before, after) => (before ? `${Math.round(100 - (100 * after) / before)}%` : "–");

/** With the id of a message, the thread opens there. */
export const threadLink = (name, id) => `#/threads/${encodeURIComponent(name)}${id ? `/${id}` : ""}`;

export const tile = (label, value) => el("div", { class: "tile" }, el("dt", {}, label), el("dd", {}, value));

export function time(iso) {
  const moment = new Date(iso);
  const isToday = moment.toDateString() === new Date().toDateString();
  const style = isToday ? { timeStyle: "medium" } : { dateStyle: "medium", timeStyle: "short" };
  return el("time", { datetime: iso, title: iso }, moment.toLocaleString(undefined, style));
}

export function route(from, to) {
  const more = to.length > 3 ? ` and ${to.length - 3} more` : "";
  return el("span", { class: "route" }, el("bdi", {}, from), " → ", el("bdi", {}, to.slice(0, 3).join(", ") || "SYS"), more);
}

export const empty = (title, words, commands) =>
  el("div", { class: "empty" }, el("h2", {}, title), el("p", {}, words), commands && el("pre", {}, commands.join("\n")));

const drawn = new WeakMap();

/**
 * Makes a list's children match some items, and leaves those that are the same, with their focus and selection.
 * With `update`, a child whose item has changed stays too.
 */
export function reconcile(list, items, keyOf, draw, update = undefined) {
  const old = new Map([...list.children].map((child) => [drawn.get(child).key, child]));
  const focused = [...list.children].find((child) => child.contains(document.activeElement));
  const children = items.map((item) => {
    const [key, state] = [keyOf(item), JSON.stringify(item)];
    if (old.has(key) && drawn.get(old.get(key)).state === state) return old.get(key);
    const child = update && old.has(key) ? update(old.get(key), item) : draw(item);
    drawn.set(child, { key, state });
    return child;
  });
  for (const child of old.values()) if (!children.includes(child)) child.remove();
  children.forEach((child, place) => list.children[place] === child || list.insertBefore(child, list.children[place]));
  if (focused && !list.contains(document.activeElement)) {
    const heir = children.find((child) => drawn.get(child).key === drawn.get(focused).key);
    heir?.querySelector("[data-step]").focus({ preventScroll: true });
  }
}
