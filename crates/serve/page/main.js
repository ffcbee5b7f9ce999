// Shows the view that the address names, and refreshes it as the bus changes.

import { call, Refused, server, shareToken, takeToken } from "./api.js";
import { empty, number } from "./dom.js";
import { listenToKeys } from "./keys.js";
import { timeline } from "./messages.js";
import { playgroundView } from "./playground.js";
import { savingsView } from "./savings.js";
import { teamView } from "./team.js";
import { threadsView } from "./threads.js";

/** However busy the bus is, the page is drawn no more often than this. */
const PAUSE_MS = 300;

const [main, search, status] = ["main", "#search", "#status"].map((selector) => document.querySelector(selector));
const kept = { threads: threadsView(), savings: savingsView(), playground: playgroundView(), team: teamView() };
const locked = empty("This page needs its token", "Open the address that `tersely serve` printed when it started. Each start makes a new token.");
let view, news, searching, following;

function viewFor(name, argument, hit) {
  switch (name) {
    case "unanswered":
      return timeline("Unanswered", { only: "unanswered" }, () => empty("Nothing waits for an answer", "A REQ, a GET or a note that asks something stands here until a reply names it."));
    case "dead":
      return timeline("Dead letters", { only: "dead" }, () => empty("No dead letters", "A message that expires or keeps failing stands here."));
    case "search":
      return timeline(`Messages with “${argument ?? ""}”`, { search: argument }, () => empty("No message has all of these words", "The search reads each message as it was sent, its English and its id."));
    case "savings":
    case "playground":
    case "team":
      return kept[name];
    default:
      kept.threads.choose(argument, hit);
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
  } else if (error.name === "TimeoutError") {
    tell("The server doesn't answer, trying again");
  } else {
    tell(error instanceof Refused ? error.message : "Offline, trying again");
  }
}

let refreshing = 0;

/** It waits for the first news, which says what this token may do. */
async function refreshView() {
  if (!news) return;
  refreshing += 1;
  try {
    await view.refresh(news);
  } catch (error) {
    failed(error);
  } finally {
    refreshing -= 1;
  }
}

function showNews() {
  Object.assign(server, { bus: news.bus, isBusNamed: news.isBusNamed, mayWrite: news.mayWrite });
  for (const kind of ["unanswered", "dead"]) document.getElementById(kind).textContent = news[kind] ? number(news[kind]) : "";
  const name = document.getElementById("bus");
  if (name.textContent !== news.bus) name.textContent = name.title = news.bus;
  document.title = `Tersely: ${news.bus}`;
}

function navigate() {
  // Another token may allow other things, so all is drawn anew.
  if (takeToken() && view) location.reload();
  const [, name = "threads", spelled, hit] = location.hash.split("/");
  const argument = decoded(spelled);
  view = viewFor(name, argument, hit);
  show(view.element);
  for (const link of document.querySelectorAll("header nav a")) link.setAttribute("aria-current", link.hash === `#/${name}` ? "page" : "false");
  if (document.activeElement !== search) search.value = name === "search" ? (argument ?? "") : "";
  refreshView();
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
      showNews();
      show(view.element);
      tell("Live", true);
      // The next call for news doesn't wait for the view, so that it notices a server that has hung.
      if (refreshing === 0) refreshView();
    }
  } catch (error) {
    failed(error);
    [news, pause] = [undefined, 2000];
  }
  following = setTimeout(follow, pause);
}

search.addEventListener("input", () => {
  clearTimeout(searching);
  searching = setTimeout(searchNow, 150);
});
addEventListener("hashchange", navigate);
listenToKeys();
navigate();
shareToken(() => {
  if (!main.contains(locked)) return;
  clearTimeout(following);
  follow();
});
follow();
