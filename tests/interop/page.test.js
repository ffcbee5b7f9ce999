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
async function watch(t, options = {}) {
  const cwd = project();
  const tersely = (...words) => execFileSync(TERSELY, words, { cwd, encoding: "utf8", stdio: "pipe" }).trim();
  const server = spawn(TERSELY, ["serve", "--listen", "0"], { cwd, stdio: ["ignore", "pipe", "ignore"] });
  t.after(() => server.kill("SIGKILL"));
  const address = new URL(readFileSync(String((await once(server.stdout, "data"))[0]).trim(), "utf8"));
  const page = await browser.newPage({ viewport: { width: 1280, height: 760 }, ...options });
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("request", (request) => request.url().startsWith(address.origin) || faults.push(request.url()));
  t.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(address.href);
  for (const [name, role] of [["planner", "PM"], ["builder", "DEV"], ["reviewer", "QA"]]) tersely("agent", "add", name, "--role", role);
  const sees = (text, within = "main") => page.locator(within).getByText(text).first().waitFor();
  const shoot = (name) => process.env.SCREENSHOTS && page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`) });
  const post = (token, query, body) => fetch(`${address.origin}/messages${query}`, { method: "POST", body, headers: { authorization: `Bearer ${token}` } });
  return { cwd, tersely, server, address, page, sees, shoot, post };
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
  server.kill("SIGKILL");
  await sees("Offline", "#status");
});
