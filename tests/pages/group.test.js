// The page of `unstack group --html`, used as a person would use it.
import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { folder, pageOpener, PHONE, unstack } from "./tools.js";

const openPage = await pageOpener();

writeFileSync(join(folder, "mapping.txt"), "# compiler: R8\nshop.Cart -> a.b:\n    1:4:void pay():11:14 -> c\n");

/** @param {string} name @param {string[]} logs @param {import("playwright-core").BrowserContextOptions} settings */
async function group(name, logs, settings = {}) {
  mkdirSync(join(folder, name));
  logs.forEach((log, i) => writeFileSync(join(folder, name, `${i}.txt`), log));
  unstack("group", name, "-s", "mapping.txt", "--html", `${name}.html`);
  return openPage(`${name}.html`, settings);
}

/** @param {string} method */
function thrownIn(method) {
  return `java.lang.IllegalStateException: closed\n\tat ${method}(Till.java:9)\n`;
}

test("a link to a fingerprint opens its bug, with the title in view", async () => {
  const page = await group("many", Array.from({ length: 60 }, (_, i) => thrownIn(`shop.Till.open${i}`)));
  const { groups } = JSON.parse(unstack("group", "many", "-s", "mapping.txt", "--json").stdout);
  const url = page.url();
  for (const [index, isFromElsewhere] of /** @type {const} */ ([[40, true], [20, false], [59, false]])) {
    const { fingerprint, title } = groups[index];
    if (isFromElsewhere) await page.goto("about:blank");
    await page.goto(`${url}#${fingerprint}`);
    const bug = page.locator("details[open]", { hasText: fingerprint });
    await bug.locator(".stack").waitFor();
    assert.equal(await bug.locator("summary b").innerText(), title);
    assert.equal(await bug.locator("a").getAttribute("href"), `#${fingerprint}`);
    const box = await bug.locator("summary").boundingBox();
    assert.ok(box && box.y > -2 && box.y + box.height < 700, JSON.stringify(box));
  }
});

test("the versions of DropBox's entries are counted", async () => {
  /** @param {string} version */
  const entry = (version) => `Process: com.example.shop\nPID: 4100\nFlags: 0x38c8be46\nPackage: com.example.shop ${version}\n\n${thrownIn("shop.Till.open")}`;
  const page = await group("dropbox", [entry("v21 (2.1)"), entry("v20 (2.0)"), entry("v21 (2.1)")]);
  assert.match(await page.innerText("summary"), /versions: 2\.1 ×2, 2\.0 ×1/);
});

test("an unverified bug is marked while it is folded, and explained when it is open", async () => {
  const page = await group("unverified", [thrownIn("shop.Till.open"), thrownIn("shop.Till.open"), "java.lang.Error\n\tat a.b.c(SourceFile:2)\n"]);
  const bug = page.locator("details", { hasText: "shop.Cart.pay" });
  assert.match(await bug.innerText(), /Cart\.java:12 unverified$/);
  await bug.locator("summary").click();
  assert.match(await bug.innerText(), /nothing shows to be of the build that crashed.*Cart\.java:12\s+unverified/s);
});

test("the example reaches the app's first frame, however deep that lies", async () => {
  const platform = "\tat android.view.View.draw(View.java:1)\n".repeat(100);
  const page = await group("deep", [`java.lang.Error\n${platform}\tat shop.Till.open(Till.java:9)\n${platform}`]);
  assert.match(await page.innerText(".stack"), /^after 76 frames of the system.*shop\.Till\.open.*and 77 more$/s);
});

test("it fits a phone", async () => {
  const page = await group("phone", [thrownIn(`shop.${"VeryLongName".repeat(9)}.open`), "java.lang.Error\n\tat x.y.z(SourceFile:2)\n"], PHONE);
  await page.locator("summary").last().tap();
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
  const lines = await page.locator("summary mark, dt mark").evaluateAll((marks) => marks.map((mark) => mark.getClientRects().length));
  assert.deepEqual([...new Set(lines)], [1]);
});
