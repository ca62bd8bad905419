// The page of `unstack serve`, used as a person would use it. SCREENSHOTS=FOLDER keeps pictures of it.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { after, afterEach, test } from "node:test";
import { runInNewContext } from "node:vm";
import { gzipSync } from "node:zlib";
import { buildCrash, startService } from "./service.js";
import { folder, startBrowser } from "./tools.js";

/** @typedef {import("playwright-core").Page} Page */

const MARKUP = "</textarea><img src=x onerror=alert(1)><script>alert(2)</script>";
const MAPPING = "# compiler: R8\nshop.Cart -> a.b:\n    1:4:void pay():11:14 -> c\nshop.EmptyCart -> a.e:\n";
const JAVA_LOG = `java.lang.RuntimeException: Unable to start activity
\tat android.app.ActivityThread.main(ActivityThread.java:7872)
Caused by: a.e: nothing to pay for
\tat a.b.c(SourceFile:2)
`;
const { archive, partlyDamaged, log } = buildCrash();
const browser = await startBrowser();
after(() => browser.close());

/** @type {(() => Promise<void>)[]} */
const endings = [];
afterEach(async () => {
  for (const end of endings.splice(0)) await end();
});

/**
 * Opens the page of a new server. A script error, a breach of the policy or a request to elsewhere fails the test.
 * @param {{token?: string, options?: string[]} & import("playwright-core").BrowserContextOptions} settings
 */
async function visit({ token, options = [], ...settings } = {}) {
  const { url, stop } = await startService(token, ...options);
  const permissions = ["clipboard-read", "clipboard-write"];
  const page = await browser.newPage({ viewport: { width: 1200, height: 800 }, permissions, ...settings });
  page.setDefaultTimeout(20000);
  /** @type {string[]} */
  const problems = [];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("dialog", (dialog) => (problems.push(dialog.message()), dialog.dismiss()));
  page.on("console", (line) => line.type() === "error" && !/status of 4/.test(line.text()) && problems.push(line.text()));
  await page.route(({ href }) => !href.includes(url), (route) => (problems.push(route.request().url()), route.abort()));
  endings.push(async () => {
    await page.close();
    assert.deepEqual([await stop(), problems], [[0, null], []]);
  });
  await page.goto(url);
  return page;
}

/** @param {Page} page @param {string} text */
async function paste(page, text) {
  await page.evaluate((copied) => navigator.clipboard.writeText(copied), text);
  await page.focus("#log");
  await page.keyboard.press("Control+A");
  await page.keyboard.press("Control+V");
}

/** @param {Page} page @param {Record<string, Buffer | string>} files */
async function drop(page, files) {
  const entries = Object.entries(files).map(([name, content]) => ({ name, bytes: [...Buffer.from(content)] }));
  const dataTransfer = await page.evaluateHandle((given) => {
    const transfer = new DataTransfer();
    for (const { name, bytes } of given) transfer.items.add(new File([new Uint8Array(bytes)], name));
    return transfer;
  }, entries);
  await page.dispatchEvent("main", "dragover", { dataTransfer });
  assert.ok(await page.isVisible("#drop-cover"));
  await page.dispatchEvent("main", "drop", { dataTransfer });
}

/** @param {Page} page @param {string} text */
function shown(page, text) {
  return page.getByText(text).filter({ visible: true }).first().waitFor();
}

/** @param {Page} page @param {string} name */
async function picture(page, name) {
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${name} scrolls sideways`);
  if (process.env.SCREENSHOTS) await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`) });
}

/** @param {Page} page @param {string} selector */
async function tabTo(page, selector) {
  for (let presses = 0; presses < 30; presses++) {
    await page.keyboard.press("Tab");
    if (await page.evaluate((wanted) => document.activeElement?.matches(wanted), selector)) return;
  }
  assert.fail(`Tab does not reach ${selector}`);
}

test("a pasted log says what is missing, and is decoded again when its archive is dropped", async () => {
  const page = await visit();
  await picture(page, "empty");
  await paste(page, log);
  await shown(page, "of the app could not be decoded (libshop.so)");
  assert.equal(await page.textContent("h3"), "SIGSEGV");
  assert.equal(await page.locator(".frame.own .reason").count(), await page.locator(".frame.own").count());
  await picture(page, "raw");

  await drop(page, { "symbols.zip": archive });
  await shown(page, "inlined");
  assert.match(await page.innerText(".verdict"), /null pointer dereference.*First in the app.*shop\.cpp:\d+/s);
  assert.equal(await page.locator(".frame.own .reason").count(), 0);
  assert.match(await page.innerText(".frame:not(.own)"), /strlen.*no symbols/s);
  await picture(page, "decoded");

  await page.click("#to-symbols");
  await shown(page, "source lines");
  await page.fill("#filter", "no such thing");
  await shown(page, "No release matches");
});

test("the crashing thread comes first", async () => {
  const page = await visit();
  /** @param {string} name @param {number} id */
  const thread = (name, id) => `"${name}" prio=5 tid=${id} Blocked\n  at shop.Cart.pay(Cart.java:${id})\n\n`;
  await paste(page, `----- pid 7 at 2024-01-01 10:00:00 -----\nCmd line: shop\n\n${thread("worker", 2)}${thread("main", 1)}`);
  assert.match(await page.innerText(".stack summary"), /main.*crashed/s);
});

test("a gzip log and its mapping are dropped together, and the result is copied and saved", async () => {
  const page = await visit();
  await drop(page, { "crash.log.gz": gzipSync(JAVA_LOG), "mapping.txt": MAPPING });
  await shown(page, "1 report in crash.log.gz");
  assert.match(await page.innerText(".verdict"), /Root cause\s+shop\.EmptyCart: nothing to pay for/);
  assert.match(await page.locator("summary", { hasText: "Symbol files" }).innerText(), /unverified/);
  await picture(page, "java");
  await page.click("#copy");
  await shown(page, "Copied");
  assert.match(await page.evaluate(() => navigator.clipboard.readText()), /shop\.Cart\.pay {2}Cart\.java:12/);
  const [download] = await Promise.all([page.waitForEvent("download"), page.click("#save")]);
  assert.match(readFileSync(await download.path(), "utf8"), /\tat shop\.Cart\.pay\(Cart\.java:12\)/);
});

test("copying works where the browser offers no clipboard object, as over plain HTTP", async () => {
  const page = await visit();
  await paste(page, JAVA_LOG);
  const clipboard = await page.evaluateHandle(() => navigator.clipboard);
  await page.evaluate(() => void Object.defineProperty(navigator, "clipboard", { value: undefined }));
  await page.click("#copy");
  await shown(page, "Copied");
  assert.match(await clipboard.evaluate((kept) => kept.readText()), /Root cause: a\.e/);
});

test("markup in a log, a file's name or a release stays text", async () => {
  const page = await visit();
  await paste(page, log.replace("null pointer dereference", MARKUP).replace("strlen", MARKUP).replace("checkout", "<img src=x>"));
  await shown(page, "SIGSEGV");
  assert.ok((await page.innerText(".verdict")).includes(MARKUP));
  await page.click("#to-symbols");
  await page.getByText("Name the release").click();
  await page.fill("#version", MARKUP);
  await drop(page, { "<img src=x>.txt": MAPPING });
  await page.locator("#releases summary").getByText(MARKUP).waitFor();
  assert.equal(await page.locator("main img, main script").count(), 0);
});

test("the keyboard alone gives the token, decodes, folds, copies and adds symbols", async () => {
  const page = await visit({ token: "sesame" });
  await shown(page, "This server needs its token");
  await page.keyboard.type("wrong\n");
  await shown(page, "That token was not accepted");
  await picture(page, "token");
  await page.keyboard.type("sesame\n");
  await page.locator("#releases p").waitFor({ state: "attached" });
  await tabTo(page, "#log");
  await page.keyboard.insertText(log);
  await page.keyboard.press("Control+Enter");
  await page.locator("#result-title:focus").waitFor();
  await tabTo(page, "#copy");
  await page.keyboard.press("Enter");
  await shown(page, "Copied");
  await tabTo(page, ".stack:not([open]) > summary");
  await page.keyboard.press("Enter");
  await page.locator(".file").first().waitFor();
  await tabTo(page, "#to-symbols");
  await page.keyboard.press("Enter");
  await shown(page, "The store is empty");
  const chooser = page.waitForEvent("filechooser");
  await tabTo(page, "#open-symbols");
  await page.keyboard.press("Enter");
  await (await chooser).setFiles({ name: "symbols.zip", mimeType: "application/zip", buffer: archive });
  await shown(page, "Added symbols.zip");
  await page.reload();
  await shown(page, "source lines");
});

test("refusals are told in words", async () => {
  const page = await visit({ options: ["--max-upload", "1K"] });
  await paste(page, "nothing happened");
  await shown(page, "found no stack frame");
  await drop(page, { "bugreport.zip": readFileSync(join(folder, "bugreport.zip")) });
  await shown(page, "if it holds a log, unpack that");
  await drop(page, { "symbols.zip": archive });
  await shown(page, "larger than this server's limit");
  await page.click("#to-symbols");
  await page.setInputFiles("#symbol-files", { name: "big.zip", mimeType: "application/zip", buffer: Buffer.alloc(4e6) });
  await shown(page, "big.zip was not added: the file is larger");
});

test("advice names what the page offers, and no option", async () => {
  const page = await visit();
  await drop(page, { "mapping.txt": MAPPING, "mapping-old.txt": MAPPING.replace("pay", "buy") });
  await shown(page, "Added mapping-old.txt");
  for (const [pasted, advice] of [[JAVA_LOG, "in the Release list"], [log, "upload the unstripped library, from build/intermediates/cxx; to"]]) {
    await page.click("#clear");
    await paste(page, pasted);
    await page.getByText("Symbol files").click();
    await shown(page, advice);
    assert.doesNotMatch(await page.innerText("#reports"), / -s\b| --[a-z]|\bpass /);
  }
  await picture(page, "advice");
});

test("every message of the decoder that names an option is reworded", () => {
  const source = new URL("../../src/", import.meta.url);
  const inPageTerms = runInNewContext(`${readFileSync(new URL("serve/page/advice.js", source))}; inPageTerms`);
  const files = readdirSync(source, { recursive: true, encoding: "utf8" }).filter((path) => /^(logs|resolve|store|symbols)\/.*\.[ch]$/.test(path));
  const messages = files.flatMap((path) => readFileSync(new URL(path, source), "utf8").replace(/"\s*\n\s*"/g, "").match(/(?<=")[^"\n]* (-s\b|--release|--base)(\\"|[^"\n])*/g) ?? []);
  assert.ok(messages.length > 20);
  // The page never gives a load address, and says so where only the command line will do.
  const left = messages.map(inPageTerms).filter((text) => / -s\b| --(release|base)|\bpass /.test(text) && !/run unstack|given with --base/.test(text));
  assert.deepEqual(left, []);
});

test("a partly damaged archive is told as such, and the rest is used", async () => {
  const page = await visit();
  await paste(page, log);
  await shown(page, "could not be decoded");
  await page.setInputFiles("#log-file", { name: "partly.zip", mimeType: "application/zip", buffer: partlyDamaged });
  await shown(page, "Only part of partly.zip could be added");
  await shown(page, "inlined");
});

test("a release's name that is out of sight is not given to later uploads", async () => {
  const page = await visit();
  await page.click("#to-symbols");
  await page.getByText("Name the release").click();
  await page.fill("#version", "7.7");
  await page.click("#to-decode");
  await drop(page, { "mapping.txt": MAPPING });
  await page.locator("#release").waitFor();
  assert.match(await page.innerText("#release option:last-child"), /^mapping\.txt/);
});

test("a very deep stack is shown in parts", async () => {
  const page = await visit();
  await paste(page, `java.lang.StackOverflowError\n${"\tat shop.Cart.pay(Cart.java:1)\n".repeat(1000)}`);
  await page.getByText("Show more (800 left)").click();
  assert.equal(await page.locator(".frame").count(), 400);
});

for (const colorScheme of /** @type {const} */ (["light", "dark"]))
  for (const width of [360, 1200])
    test(`it fits ${width} pixels in ${colorScheme}`, async () => {
      const page = await visit({ colorScheme, viewport: { width, height: 1000 } });
      await drop(page, { tombstone_03: log, "symbols.zip": archive, "mapping.txt": MAPPING });
      await shown(page, "inlined");
      const ground = await page.evaluate(() => getComputedStyle(document.body).backgroundColor);
      assert.equal(Number(ground.match(/\d+/)) < 128, colorScheme === "dark");
      await picture(page, `${colorScheme}-${width}`);
      await page.click("#to-symbols");
      await page.locator("#releases summary").last().click();
      await shown(page, "source lines");
      await picture(page, `${colorScheme}-${width}-symbols`);
    });
