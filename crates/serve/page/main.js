// Shows the view that the address names, and refreshes it as the bus changes.

import { call, Refused, takeToken } from "./api.js";
import { empty, number } from "./dom.js";
import { listenToKeys } from "./keys.js";
import { timeline } from "./messages.js";
import { playgroundView } from "./playground.js";
import { savingsView } from "./savings.js";
import { threadsView } from "./threads.js";

/** However busy the bus is, the page is drawn no more often than this. */
const PAUSE_MS = 300;

const [main, search, status] = ["main", "#search", "#status"].map((selector) => document.querySelector(selector));
const kept = { threads: threadsView(), savings: savingsView(), playground: playgroundView() };
const locked = empty("This page needs its token", "Open the address that `tersely serve` printed when it started. Each start makes a new token.");
let [view, news, searching] = [undefined, undefined, undefined];

function viewFor(name, argument) {
  switch (name) {
    case "unanswered":
      return timeline("Unanswered", { only: "unanswered" }, empty("Nothing waits for an answer", "A REQ, a GET or a note that asks something stands here until a reply names it."));
    case "dead":
      return timeline("Dead letters", { only: "dead" }, empty("No dead letters", "A message that expires or keeps failing stands here. `tersely dead` lists and replays them."));
    case "search":
      return timeline(`Messages with “${argument ?? ""}”`, { search: argument }, empty("No message has all of these words", "The search reads each message as it was sent, and its id."));
    case "savings":
    case "playground":
      return kept[name];
    default:
      kept.threads.choose(argument);
      return kept.threads;
  }
}

function decoded(text) {
  try {
    return text && decodeURIComponent(text);
  } catch {
    return text;
  }
}

function show(element) {
  if (main.firstChild !== element) main.replaceChildren(element);
}

function tell(words, isLive = false) {
  if (status.textContent !== words) status.textContent = words;
  status.classList.toggle("live", isLive);
}

function failed(error) {
  if (error instanceof Refused && error.isLocked) {
    show(locked);
    tell("Locked");
  } else {
    tell(error instanceof Refused ? error.message : "Offline, trying again");
  }
}

function navigate() {
  takeToken();
  const [, name = "threads", spelled] = location.hash.split("/");
  const argument = decoded(spelled);
  view = viewFor(name, argument);
  show(view.element);
  for (const link of document.querySelectorAll("header nav a")) link.setAttribute("aria-current", link.hash === `#/${name}` ? "page" : "false");
  if (document.activeElement !== search) search.value = name === "search" ? (argument ?? "") : "";
  Promise.resolve(view.refresh(news)).catch(failed);
}

function searchNow() {
  const words = search.value.trim().toWellFormed();
  const address = words ? `#/search/${encodeURIComponent(words)}` : "#/threads";
  if (location.hash.startsWith("#/search")) location.replace(address);
  else location.assign(address);
}

async function follow() {
  let pause = PAUSE_MS;
  try {
    if (!document.hidden) {
      news = await call("news", { after: news?.through });
      for (const kind of ["unanswered", "dead"]) document.getElementById(kind).textContent = news[kind] ? number(news[kind]) : "";
      show(view.element);
      await view.refresh(news);
      tell("Live", true);
    }
  } catch (error) {
    failed(error);
    [news, pause] = [undefined, 2000];
  }
  setTimeout(follow, pause);
}

search.addEventListener("input", () => {
  clearTimeout(searching);
  searching = setTimeout(searchNow, 150);
});
addEventListener("hashchange", navigate);
listenToKeys();
navigate();
follow();
