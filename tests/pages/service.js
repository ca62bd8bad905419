// A running `unstack serve`, and a crash with its symbols, for the tests of its page.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { folder, PROGRAM } from "./tools.js";

/** Starts one on an empty store. @param {string} token @param {string[]} options */
export async function startService(token = "", ...options) {
  const store = mkdtempSync(join(folder, "store-"));
  const child = spawn(PROGRAM, ["serve", "--store", store, "--listen", "127.0.0.1:0", ...options], {
    env: { ...process.env, UNSTACK_TOKEN: token },
    stdio: ["ignore", "pipe", "ignore"],
  });
  const exit = once(child, "exit");
  const [line] = await Promise.race([once(child.stdout, "data"), exit]);
  assert.match(String(line), /^http:/);
  return { url: String(line).trim(), stop: () => (child.kill(), exit) };
}

/** The end-to-end tests' library as a symbols archive, the same beside a damaged library, stripped, and a tombstone of it. */
export function buildCrash() {
  const cwd = fileURLToPath(new URL("../e2e", import.meta.url));
  execFileSync("python3", ["-B", "page_inputs.py", folder], { cwd });
  const [archive, partlyDamaged, stripped] = ["symbols.zip", "partly.zip", "libshop.so"].map((name) => readFileSync(join(folder, name)));
  return { archive, partlyDamaged, stripped, log: readFileSync(join(folder, "tombstone.txt"), "utf8") };
}
