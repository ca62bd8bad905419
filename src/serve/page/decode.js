// The view that takes a log and shows its reports.

const REPORTS_AT_ONCE = 10, COPIED_MS = 2000;
const logField = byId("log", HTMLTextAreaElement);
const releaseField = byId("release", HTMLSelectElement);
const resultSection = byId("result", HTMLElement);
const resultTitle = byId("result-title", HTMLElement);
const copyButton = byId("copy", HTMLElement);
const EMPTY_PLACEHOLDER = logField.placeholder;

/** A file is sent as it is, since it may be gzip, UTF-16 or protobuf. @type {File | null} */
let logFile = null;
/** @type {{body: File | string, release: string, reports: CrashReport[]} | null} */
let shown = null;
/** Only the latest request may show its answer. */
let latestDecoding = 0;

/** @param {File | null} file */
function setLogFile(file) {
  logFile = file;
  logField.placeholder = file ? `${file.name}\nPaste or drop another log to replace it.` : EMPTY_PLACEHOLDER;
  if (file) logField.value = "";
}

function hideResult() {
  shown = null;
  resultSection.hidden = true;
}

/** @param {CrashReport[]} reports @param {string | undefined} damage */
function showResult(reports, damage) {
  resultTitle.textContent = joined([counted(reports.length, "report"), logFile?.name], " in ");
  byId("reports", HTMLElement).replaceChildren(
    damage ? element("p", "notice doubt", `The log is damaged, so this may not be all of it: ${damage}`) : "",
    inBatches(element("div", ""), reports, REPORTS_AT_ONCE, reportView));
  resultSection.hidden = false;
  logField.scrollTo(0, 0);
  // Arrow keys change a closed list at each press, so it must keep the focus.
  if (document.activeElement !== releaseField) resultTitle.focus();
}

function hasLog() {
  return logFile !== null || logField.value.trim() !== "";
}

async function decodeLog() {
  const body = logFile ?? logField.value, release = releaseField.value, turn = ++latestDecoding;
  const progress = element("progress", "");
  // Most answers come at once, and a line that came and went would only shake the page.
  /** @type {HTMLElement | undefined} */
  let notice;
  const timer = setTimeout(() => (notice = notify("", "Decoding…", progress)), 300);
  try {
    const text = await callApi("decode", { release }, { body, progress });
    if (turn !== latestDecoding) return;
    const lines = text.trimEnd().split("\n").map((line) => JSON.parse(line));
    shown = { body, release, reports: lines.filter((line) => !line.error) };
    showResult(shown.reports, lines.at(-1).error);
  } catch (error) {
    if (turn !== latestDecoding) return;
    hideResult();
    notifyFailure("Not decoded", error);
  } finally {
    clearTimeout(timer);
    notice?.remove();
  }
}

function decodeOnRequest() {
  clearNotices();
  if (hasLog()) return decodeLog();
  notify("doubt", "Paste a log or open its file first.");
  logField.focus();
}

/** @param {File} file */
function decodeFile(file) {
  setLogFile(file);
  return decodeLog();
}

/** Browsers offer navigator.clipboard only over HTTPS and on localhost. @param {string} text */
async function copyText(text) {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  document.addEventListener("copy", (event) => {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
  }, { once: true });
  if (!document.execCommand("copy")) throw new Error("the browser does not allow it");
}

async function copyResult() {
  await copyText((shown?.reports ?? []).map(reportText).join("\n"));
  copyButton.textContent = "Copied";
  setTimeout(() => (copyButton.textContent = "Copy result"), COPIED_MS);
}

async function saveDecodedLog() {
  if (!shown) return;
  const text = await callApi("decode", { release: shown.release, format: "text" }, { body: shown.body });
  const href = URL.createObjectURL(new Blob([text], { type: "text/plain" }));
  Object.assign(element("a", ""), { href, download: "decoded.txt" }).click();
  URL.revokeObjectURL(href);
}

function clearLog() {
  latestDecoding++;
  setLogFile(null);
  logField.value = "";
  hideResult();
  clearNotices();
  logField.focus();
}

/** @param {string} buttonId @param {string} inputId @param {(files: File[]) => void} take */
function setUpFileChooser(buttonId, inputId, take) {
  const input = byId(inputId, HTMLInputElement);
  byId(buttonId, HTMLElement).addEventListener("click", () => input.click());
  input.addEventListener("change", () => {
    const files = [...(input.files ?? [])];
    input.value = ""; // so that the same file can be chosen again
    clearNotices();
    take(files);
  });
}

function setUpDecoding() {
  byId("log-form", HTMLElement).addEventListener("submit", (event) => {
    event.preventDefault();
    decodeOnRequest();
  });
  logField.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) decodeOnRequest();
  });
  logField.addEventListener("input", (event) => {
    setLogFile(null);
    if (event instanceof InputEvent && event.inputType === "insertFromPaste") decodeOnRequest();
  });
  releaseField.addEventListener("change", () => hasLog() && decodeOnRequest());
  setUpFileChooser("open-log", "log-file", takeFiles);
  byId("clear", HTMLElement).addEventListener("click", clearLog);
  copyButton.addEventListener("click", () => copyResult().catch((error) => notifyFailure("Not copied", error)));
  byId("save", HTMLElement).addEventListener("click", () => saveDecodedLog().catch((error) => notifyFailure("Not saved", error)));
}
