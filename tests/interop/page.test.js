// The page of `tersely serve`, in headless Chromium. With SCREENSHOTS=FOLDER, it saves what it sees there.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, existsSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { after, test } from "node:test";

import { chromium } from "playwright-core";

import { project, TERSELY } from "./binary.js";

const onPath = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium"));
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? onPath.find(existsSync), args: ["--disable-quic"] });
after(() => browser.close());

/** A new project with its server, and its page. The test fails on any error or request to another origin. */
async function watch(t, options = {}, flags = []) {
  const cwd = project();
  const tersely = (...words) => execFileSync(TERSELY, words, { cwd, encoding: "utf8", stdio: "pipe" }).trim();
  const server = spawn(TERSELY, ["serve", "--listen", "0", ...flags], { cwd, stdio: ["ignore", "pipe", "ignore"] });
  t.after(() => server.kill("SIGKILL"));
  const file = String((await once(server.stdout, "data"))[0]).trim();
  const [address, writing] = [file, `${file}.write`].map((name) => new URL(readFileSync(name, "utf8")));
  const context = await browser.newContext({ viewport: { width: 1280, height: 760 }, ...options });
  const page = await context.newPage();
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("request", (request) => request.url().startsWith(address.origin) || faults.push(request.url()));
  t.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(address.href);
  for (const [name, role] of [["planner", "PM"], ["builder", "DEV"], ["reviewer", "QA"]]) tersely("agent", "add", name, "--role", role);
  const sees = (text, within = "main") => page.locator(within).getByText(text).first().waitFor();
  const shoot = (name) => process.env.SCREENSHOTS && page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`) });
  const post = (token, query, body) => fetch(`${address.origin}/messages${query}`, { method: "POST", body, headers: { authorization: `Bearer ${token}` } });
  return { cwd, tersely, server, address, writing, page, sees, shoot, post };
}

const texts = (page) => page.locator(".sent").allTextContents();

test("an empty bus says what to do, and then messages, their states and their threads come live", async (t) => {
  const { tersely, page, sees, shoot } = await watch(t);
  await sees("No messages yet");
  assert.doesNotMatch(page.url(), /token/);
  await shoot("empty");

  tersely("send", "planner→reviewer:DO:task:audit_dependencies|ttl:1ms");
  const build = tersely("send", "planner→builder:DO:task:build|mode:prod");
  const done = tersely("send", "--from", "builder", "--reply-to", build, "DONE:status:ok|took:212s");
  const ready = tersely("send", "--from", "builder", "--to", "reviewer", "--topic", "login rate limit", "T-7 done; tests 21/21; CI green; PR #412 ready; merge?");
  await sees("planner tells builder to do a task");
  await page.locator("#unanswered", { hasText: "1" }).waitFor();
  await sees("waiting");
  tersely("recv", "builder", "--ack");
  tersely("ack", "planner", done);
  await sees("acknowledged");

  tersely("recv", "reviewer", "--ack");
  tersely("send", "--from", "reviewer", "--reply-to", ready, "--cc", "planner", "PR #412 blocked -- no test for IPv6 clients; ETA?");
  tersely("recv", "builder");
  await sees("builder received");
  await page.locator("#dead", { hasText: "1" }).waitFor();
  await shoot("threads");

  await page.locator(".threads").getByText("login rate limit").click();
  await page.getByRole("heading", { name: `Thread ${ready}` }).waitFor();
  await sees("IPv6");
  assert.equal((await texts(page)).length, 2);
  await page.getByRole("link", { name: "Unanswered 1" }).click();
  await page.getByRole("heading", { name: "Unanswered" }).waitFor();
  await sees("IPv6");
  assert.equal((await texts(page)).length, 1);
  await page.getByRole("link", { name: "Dead letters" }).click();
  await sees("dead: expired");
});

test("a message is never markup, wherever it is shown", async (t) => {
  const { tersely, page, sees } = await watch(t);
  const markup = "<img src=x onerror=document.title=1><b>(bold</b>";
  const id = tersely("send", "--from", "planner", "--to", "builder", "--topic", markup, "--thread", `${markup}/%`, markup);
  await page.locator(".threads").getByText(markup).click();
  await page.getByRole("heading", { name: `Thread ${markup}/%` }).waitFor();
  await sees(markup, ".english");
  tersely("send", "--from", "builder", "--reply-to", id, `${"long ".repeat(500)}${markup} end`);
  await page.getByRole("button", { name: "Show all" }).click();
  await sees(`${markup} end`, ".sent");
  await page.getByRole("searchbox").fill("<B>(BOLD");
  await sees("<b>(bold", "mark");
  assert.equal(await page.locator("main img, main b").count(), 0);
  await assert.rejects(page.evaluate(() => (document.body.innerHTML = "<b>")), /TrustedHTML/);
});

test("the keyboard reaches everything, and the theme follows the system until it is chosen", async (t) => {
  const { tersely, page, sees, shoot } = await watch(t, { colorScheme: "dark" });
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const press = (...keys) => keys.reduce((done, key) => done.then(() => page.keyboard.press(key)), Promise.resolve());
  const first = tersely("send", "planner→builder:DO:task:first");
  tersely("send", "planner→builder:GET:second");
  await sees("GET second", ".threads");
  await press("j", "j", "j", "Enter");
  await page.getByRole("heading", { name: `Thread ${first}` }).waitFor();
  await sees("task:first");
  await press("l");
  tersely("ack", "builder", first);
  await sees("acknowledged");
  assert.match(await page.evaluate(() => document.activeElement.tagName + document.activeElement.textContent), /^ARTICLE.*task:first/);
  await shoot("dark");

  await press("/");
  await page.keyboard.type("second");
  await sees("second", "mark");
  const dark = await background();
  await press("Enter", "t", "5");
  await sees("Paste JSON or a message");
  await page.reload();
  await page.getByRole("button", { name: "Dark" }).waitFor();
  assert.notEqual(await background(), dark);
});

test("a long log comes a screenful at a time", async (t) => {
  const { tersely, page, sees, shoot, post } = await watch(t, { viewport: { width: 420, height: 800 } });
  const token = tersely("agent", "token", "planner");
  await Array.from({ length: 120 }).reduce((done, _, n) => done.then(() => post(token, "?to=builder", `DO:n:${n}|x:T`)), Promise.resolve());
  await page.reload();
  await sees("n:119|");
  await shoot("narrow");
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 420);
  await page.getByRole("button", { name: "Earlier" }).click();
  await sees("n:69|");
  assert.deepEqual(await texts(page), Array.from({ length: 50 }, (_, n) => `planner→builder:DO:n:${20 + n}|x:T`));
  await page.getByRole("button", { name: "Back to the latest" }).click();
  await sees("n:119|");
});

test("the chart shows the ledger's own counts", async (t) => {
  const { cwd, tersely, page, sees, shoot } = await watch(t);
  await page.getByRole("link", { name: "Savings" }).click();
  await sees("Nothing is recorded");
  const text = readFileSync(join(import.meta.dirname, "../../examples/deployments.json"), "utf8");
  const answer = JSON.stringify({ jsonrpc: "2.0", id: 1, result: { content: [{ type: "text", text }] } });
  const input = `${JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "list" } })}\n`;
  const server = [process.execPath, "-e", "process.stdin.once('data', () => console.log(process.argv[1]))", answer];
  for (const name of ["shipyard", "<b>other</b>"]) execFileSync(TERSELY, ["mcp", "wrap", "--name", name, "--", ...server], { cwd, input });
  const { before, after: later } = JSON.parse(tersely("stats", "--json")).total;
  await sees(before.toLocaleString("en-US"), ".tiles");
  await sees("<b>other</b> (proxy)", "table");
  const heights = await page.locator("figure rect").evaluateAll((bars) => bars.map((bar) => bar.getBBox().height).filter(Boolean));
  assert.ok(Math.abs(heights.at(-1) / heights.at(-2) - later / before) < 0.01);
  await shoot("savings");
  await page.getByLabel("Source").selectOption("shipyard (proxy)");
  await sees((before / 2).toLocaleString("en-US"), ".tiles");
});

test("the page shows money as the command does, and keeps what was only measured apart", async (t) => {
  const { cwd, tersely, page, sees, shoot } = await watch(t);
  const ledger = join(cwd, ".tersely/ledger.db");
  copyFileSync(join(import.meta.dirname, "../../crates/tersely/tests/fixtures/ledger-v2.db"), ledger);
  const database = new DatabaseSync(ledger);
  database.exec("UPDATE savings SET day = date('now', '-6 days'); UPDATE usage SET day = date('now', '-6 days')");
  database.close();

  const { saved_share: share, results } = JSON.parse(tersely("stats", "--json", "--since", "7d")).total;
  assert.equal(results, 2);
  await page.getByRole("link", { name: "Savings" }).click();
  await page.getByLabel("Days", { exact: true }).selectOption("7");
  await sees(`${(100 * share).toFixed(1)}%`, ".tiles");
  await sees("claude-sonnet-4-5", "table");
  await shoot("money");
  await page.getByLabel("Source").selectOption("127.0.0.1 (measure-only)");
  await sees("Would be saved", ".tiles");

  await page.getByText("The days as a table").click();
  await page.setViewportSize({ width: 390, height: 800 });
  await page.locator('figure svg[viewBox="0 0 320 280"]').waitFor();
  assert.ok(await page.locator("details").evaluate((details) => details.open));
  const edges = await page.locator("td, .tile").evaluateAll((cells) => cells.map((cell) => cell.getBoundingClientRect().right));
  assert.ok(Math.max(...edges) <= 390);
  await shoot("savings-narrow");
});

test("the playground packs as the command does, and checks messages", async (t) => {
  const { tersely, page, sees, shoot } = await watch(t);
  const file = join(import.meta.dirname, "../../examples/deployments.json");
  await page.getByRole("link", { name: "Playground" }).click();
  await page.getByRole("textbox").fill(readFileSync(file, "utf8"));
  await sees("Minified");
  assert.equal(await page.locator(".report pre").textContent(), tersely("pack", file));
  assert.equal((await page.locator(".tile dd").first().textContent()).replace(",", ""), tersely("count", file).split(/\s/)[0]);
  await shoot("playground");
  await page.getByRole("textbox").fill("A→B:DO:a:1|a:2");
  await sees("Line 1, column 12");
  await page.getByRole("textbox").fill("project.build( && x");
  await sees("ACL workflow");
  await sees(/Line 1, column \d+: the text ends/);
  await page.getByRole("textbox").fill('"abc');
  await sees("Line 1, column 5");
  await page.getByRole("button", { name: "A2AL example" }).click();
  await sees("In plain English");
  await shoot("checked");
});

test("without its token it shows no data, and it says when the server is gone", async (t) => {
  const { tersely, server, address, sees } = await watch(t);
  tersely("send", "planner→builder:DO:task:secret");
  const stranger = await browser.newPage();
  await stranger.goto(address.origin);
  await stranger.getByText("This page needs its token").waitFor();
  assert.doesNotMatch(await stranger.content(), /secret/);
  await stranger.close();
  await sees("secret");
  server.kill("SIGSTOP");
  await sees("doesn't answer", "#status");
  server.kill("SIGKILL");
  await sees("Offline", "#status");
});

const sendMany = (post, token, count, textOf) => Array.from({ length: count }).reduce((done, _, n) => done.then(() => post(token, "", textOf(n))), Promise.resolve());

test("only the second token answers a question and replays a dead letter", async (t) => {
  const { tersely, address, writing, page, sees, shoot } = await watch(t);
  for (const name of ["a", "b"]) tersely("agent", "add", name);
  const question = tersely("send", "--from", "planner", "--to", "human", "--topic", "release", "ship today?");
  const dead = tersely("send", "human→*:DO:task:x");
  for (let attempt = 0; attempt < 5; attempt++) tersely("ack", "builder", dead, "--fail", `${"frame\n".repeat(200)}KeyError: k`);
  await sees(/For builder, dead: failed 5 times.*KeyError: k/);
  await sees(`tersely dead replay ${dead}`);
  assert.equal(await page.getByRole("button", { name: /Replay|Answer/ }).count(), 0);
  const headers = { authorization: `Bearer ${address.hash.split("=")[1]}` };
  const refused = await Promise.all([`answer?id=${question}`, `replay?id=${dead}`].map((route) => fetch(`${address.origin}/page/${route}`, { method: "POST", body: "yes", headers })));
  assert.deepEqual(refused.map(({ status }) => status), [403, 403]);

  await page.goto(writing.href);
  await page.getByLabel("Your answer to planner").fill("yes, ship it");
  await shoot("writing");
  await page.getByRole("button", { name: "Replay" }).click();
  await page.locator("#dead").waitFor({ state: "hidden" });
  await page.getByRole("button", { name: "Answer" }).click();
  await page.locator("#unanswered").waitFor({ state: "hidden" });
  assert.match(tersely("recv", "planner"), /from human \(unverified.*\n.*in-reply-to.*\n> yes, ship it/);
  assert.match(tersely("recv", "builder"), /DO:task:x/);
});

test("the team's view shows who is there, the tasks and the reservations", async (t) => {
  const { cwd, tersely, page, sees, shoot } = await watch(t);
  const agent = spawn(TERSELY, ["mcp", "--as", "builder", "--group", "builders"], { cwd });
  t.after(() => agent.kill());
  await page.getByRole("link", { name: "Team" }).click();
  await sees("here");
  tersely("send", "planner→<builders>:DO:task:login");
  tersely("reserve", "src/auth/**", "--as", "builder", "--reason", "login rework");
  tersely("recv", "builder");
  await sees("claimed");
  await sees("src/auth/**");
  await shoot("team");
  agent.kill("SIGKILL");
  await sees("Nothing is reserved");
});

test("what a reader has scrolled to and opened stays, and its states and the counts stay true", async (t) => {
  const { tersely, page, sees, post } = await watch(t);
  const token = tersely("agent", "token", "planner");
  await sendMany(post, token, 60, (n) => `planner→builder:GET:n:${n}|text:${"word ".repeat(n === 11 ? 500 : 1)}end`);
  await sees("n:59|");
  await page.getByRole("button", { name: "Show all" }).click();
  await sees("word word end", ".sent");
  await page.locator(".scroller").evaluate((scroller) => (scroller.scrollTop = 0));
  await post(token, "", "planner→builder:PING");
  await page.getByRole("button", { name: "Back to the latest" }).waitFor();
  tersely("recv", "builder", "--ack");
  await page.locator("article", { hasText: "n:11|" }).getByText("acknowledged").waitFor();
  assert.equal(await page.getByRole("button", { name: "Show all" }).count(), 0);

  await page.getByRole("link", { name: "Unanswered 60" }).click();
  await page.getByRole("button", { name: "Earlier" }).click();
  await sees("n:0|");
  await sendMany(post, tersely("agent", "token", "builder"), 10, () => "builder→planner:RES:ok:T");
  await sees("n:59|");

  await page.getByRole("link", { name: "Savings" }).click();
  tersely("recv", "planner", "--ack");
  tersely("prune", "--older-than", "0s");
  await page.locator("#unanswered").waitFor({ state: "hidden" });
});

test("a search ignores accents, reads the English, and opens a thread at its hit, also in a new tab", async (t) => {
  const { tersely, page, sees, post } = await watch(t);
  const hit = tersely("send", "--from", "planner", "--to", "builder", "--topic", "t", "--thread", "long", "Café RCE");
  await sendMany(post, tersely("agent", "token", "planner"), 80, (n) => `planner→builder:DO:n:${n}|thread:long`);
  await page.getByRole("searchbox").fill("cafe remote");
  await sees("Café", ".sent mark");
  await sees("remote", ".english mark");

  const [tab] = await Promise.all([page.context().waitForEvent("page"), page.getByRole("link", { name: "Thread", exact: true }).click({ modifiers: ["ControlOrMeta"] })]);
  await tab.locator(`article[data-id=${hit}]`).waitFor();
  await tab.getByRole("button", { name: "Later" }).click();
  await tab.getByText("n:40|").waitFor();
});

test("the page names its bus, and its first steps reach that bus", async (t) => {
  const { sees } = await watch(t, {}, ["--bus", "other's.db"]);
  await sees("other's.db", "#bus");
  await sees("tersely agent add planner --bus '/");
  await sees("other'\\''s.db'");
});
