// A decoded report, as elements and as text. docs/json.md describes the members.

/** @typedef {{function: string | null, file?: string, line: number | null, column: number | null, within?: string}} Source */
/**
 * @typedef {{kind: string, status: string, reason?: string, in_app: boolean, module: string | null, text: string,
 *   source?: Source[], alternatives?: Source[][]}} Frame
 */
/** @typedef {{title: string | null, crashed: boolean, frames: Frame[]}} Stack */
/**
 * @typedef {{name: string | null, build_id: string | null, path: string | null, matched_by: string | null,
 *   note: string | null, advice: string | null}} Module
 */
/** @typedef {{type: string | null, message: string | null}} Cause */
/** @typedef {{status: string, module: string | null, text: string, source?: Source}} Culprit */
/**
 * @typedef {{app: {package: string | null, version: string | null}, cause: Cause, root_cause?: Cause,
 *   first_in_app?: Culprit, stacks: Stack[], modules: Module[]}} CrashReport
 */

const FRAMES_AT_ONCE = 200, STACKS_AT_ONCE = 100, MOST_OPEN_STACKS = 4;
const NO_CAUSE = "The log states no cause";

/** @type {Record<string, string>} */
const STATUS_WORDS = {
  approximate: "best guess",
  ambiguous: "several answers",
  "name-only": "no line",
  missing: "no symbols",
  mismatch: "other build",
  unmapped: "not in the symbols",
};

/** @type {Record<string, string>} */
const MATCH_WORDS = {
  "build-id": "same build ID",
  "map-id": "same map ID",
  "symbol-offsets": "fits the log's symbols",
  name: "unverified: matched by name",
};

/** @type {Record<string, string>} */
const CAUSES_IN_PLAIN_WORDS = {
  SIGSEGV: "The code used memory that it may not use.",
  SIGBUS: "The code used memory that is misaligned or no longer there.",
  SIGABRT: "The app stopped itself, usually after a failed check.",
  SIGFPE: "A calculation failed, such as a division by zero.",
  SIGILL: "The processor met an instruction that it cannot run.",
  SIGTRAP: "The code reached a trap, usually after a failed check.",
  ANR: "The app stopped responding.",
};

/** @param {CrashReport} report */
function crashedFirst(report) {
  return [...report.stacks].sort((a, b) => Number(b.crashed) - Number(a.crashed));
}

/** @param {(string | number | null | undefined)[]} parts @param {string} between */
function joined(parts, between) {
  return parts.filter(Boolean).join(between);
}

/** @param {Source} source */
function functionName(source) {
  return joined([source.function ?? "(unnamed)", source.within], " in ");
}

/** @param {Source} source @param {string | undefined} file */
function placeText(source, file = source.file) {
  return joined([file, source.line, source.line && source.column], ":");
}

/** A native frame that only its library's name ties to the symbols. @param {CrashReport} report @param {string | null} name */
function isUnverified(report, name) {
  return report.modules.some((module) => module.name === name && module.matched_by === "name");
}

// As elements

/** @param {Source} source @param {Child[]} after */
function callView(source, ...after) {
  const place = element("code", "place", placeText(source, source.file?.split(/[/\\]/).pop()));
  place.title = placeText(source);
  return element("div", "call", element("code", "function", functionName(source)), place, ...after);
}

/** A frame as the log has it, less the number, the device's folders and the build ID. @param {string} text @param {Child[]} after */
function rawCallView(text, ...after) {
  const brief = text.trim().replace(/^#\d+ pc 0*(\w+) +(?:\S*\/)?(\S+)/, "$2 at 0x$1").replace(/ \(BuildId: \w+\)$/, "");
  return element("div", "call", Object.assign(element("code", "", brief), { title: text }), ...after);
}

/** @param {Source[]} chain @param {Child} tag */
function chainViews(chain, tag) {
  return chain.map((source, i) => callView(source, i + 1 < chain.length ? element("span", "inlined", "inlined into") : tag));
}

/** @param {CrashReport} report @param {Frame} frame @param {number} index */
function frameView(report, frame, index) {
  const body = element("div", "");
  const tag = element("span", "module", frame.module);
  if (frame.source?.length) body.append(...chainViews(frame.source, tag));
  else body.append(rawCallView(frame.text));
  for (const [i, chain] of (frame.alternatives ?? []).entries())
    body.append(element("div", "reason", i ? "or" : "either"), ...chainViews(chain, null));
  if (frame.status !== "resolved")
    body.append(element("p", "reason", badge(STATUS_WORDS[frame.status] ?? frame.status, frame.in_app ? "doubt" : ""), inPageTerms(frame.reason ?? "")));
  else if (frame.kind === "native" && isUnverified(report, frame.module))
    body.append(element("p", "reason", badge("unverified", "doubt"), "the symbols were matched by name alone"));
  const view = element("li", frame.in_app ? "frame own" : "frame", element("code", "number", String(index)), body);
  if (frame.in_app) view.setAttribute("aria-description", "in the app");
  return view;
}

/** @param {CrashReport} report @param {Stack} stack @param {boolean} isOpen */
function stackView(report, stack, isOpen) {
  const own = stack.frames.filter((frame) => frame.in_app).length;
  const summary = [
    element("strong", "", stack.title ?? "Stack"),
    stack.crashed && badge("crashed", "failure"),
    element("span", "hint", `${counted(stack.frames.length, "frame")}, ${own} in the app`),
  ];
  const frames = () => inBatches(element("ol", ""), stack.frames, FRAMES_AT_ONCE, (frame, i) => frameView(report, frame, i));
  return foldable("stack", summary, frames, isOpen);
}

/** @param {Module} module */
function moduleView({ name, build_id, matched_by, note, advice }) {
  const match = matched_by ? badge(MATCH_WORDS[matched_by] ?? matched_by, matched_by === "name" ? "doubt" : "success") : badge("no symbols");
  return element("li", "file",
    element("p", "", element("strong", "", name ?? "(no library)"), match, build_id && element("code", "hint", build_id)),
    note && element("p", "hint", note),
    advice && element("p", "hint", `Next: ${inPageTerms(advice)}`));
}

/** @param {CrashReport} report @param {Culprit} culprit */
function culpritView(report, { status, module, text, source }) {
  const isNative = report.stacks.some((stack) => stack.frames.some((frame) => frame.text === text && frame.kind === "native"));
  const doubt = status !== "resolved" ? STATUS_WORDS[status] : isNative && isUnverified(report, module) && "unverified";
  const mark = doubt && badge(doubt, "doubt");
  return source ? callView(source, mark) : rawCallView(text, mark);
}

/** @param {CrashReport} report */
function missingSymbolsView(report) {
  const lacking = report.stacks.flatMap((stack) => stack.frames)
    .filter((frame) => frame.in_app && ["missing", "mismatch"].includes(frame.status));
  const names = [...new Set(lacking.map((frame) => frame.module))].slice(0, 5);
  const link = Object.assign(element("a", "", "Add this build's symbols"), { href: "#symbols" });
  return lacking.length > 0 && element("p", "notice doubt",
    `${counted(lacking.length, "frame")} of the app could not be decoded`,
    names.some(Boolean) ? ` (${joined(names, ", ")}). ` : ". ", link, ", and the log is decoded again.");
}

/** @param {CrashReport} report */
function verdictView(report) {
  const { cause, root_cause, first_in_app, app } = report;
  const facts = element("dl", "");
  /** @param {string} name @param {Child} value */
  const addFact = (name, value) => value && facts.append(element("dt", "", name), element("dd", "", value));
  addFact("Root cause", root_cause && joined([root_cause.type, root_cause.message], ": "));
  addFact("First in the app", first_in_app && culpritView(report, first_in_app));
  addFact("App", joined([app.package, app.version], " "));
  const plainWords = Object.hasOwn(CAUSES_IN_PLAIN_WORDS, cause.type ?? "") && CAUSES_IN_PLAIN_WORDS[cause.type ?? ""];
  return element("div", "verdict",
    element("h3", cause.type ? "" : "unknown", cause.type ?? (cause.message ? "Crash" : NO_CAUSE)),
    cause.message && element("p", "message", cause.message),
    plainWords && element("p", "hint", plainWords),
    facts.childElementCount > 0 && facts,
    missingSymbolsView(report));
}

/** @param {CrashReport} report */
function reportView(report) {
  const { modules } = report;
  const stacks = crashedFirst(report);
  const opened = stacks.length <= MOST_OPEN_STACKS ? stacks.length : 1;
  const summary = [
    element("strong", "", "Symbol files"),
    modules.some((module) => module.matched_by === "name") && badge("unverified", "doubt"),
    modules.some((module) => module.note) && badge("see the notes", "doubt"),
    element("span", "hint", `${modules.filter((module) => module.matched_by).length} of ${modules.length} found`),
  ];
  return element("article", "card",
    verdictView(report),
    inBatches(element("div", ""), stacks, STACKS_AT_ONCE, (stack, i) => stackView(report, stack, i < opened)),
    modules.length > 0 && foldable("stack", summary, () => inBatches(element("ul", ""), modules, STACKS_AT_ONCE, moduleView)));
}

// As text, for a bug tracker

/** @param {Source[]} chain */
function chainLines(chain) {
  return chain.map((source, i) => joined([functionName(source), placeText(source), i + 1 < chain.length ? "(inlined)" : ""], "  "));
}

/** @param {CrashReport} report @param {Frame} frame @param {number} index */
function frameText(report, frame, index) {
  const lines = frame.source?.length ? chainLines(frame.source) : [frame.text.trim()];
  for (const [i, chain] of (frame.alternatives ?? []).entries()) lines.push(i ? "or" : "either", ...chainLines(chain));
  if (frame.status !== "resolved") lines.push(`[${frame.status}: ${inPageTerms(frame.reason ?? "")}]`);
  else if (frame.kind === "native" && isUnverified(report, frame.module)) lines.push("[unverified: matched by name alone]");
  return `${String(index).padStart(4)}  ${lines.join("\n      ")}`;
}

/** @param {CrashReport} report */
function reportText(report) {
  const { cause, root_cause, app } = report;
  const appName = joined([app.package, app.version], " ");
  const heading = [
    joined([cause.type, cause.message], ": ") || NO_CAUSE,
    root_cause && `Root cause: ${joined([root_cause.type, root_cause.message], ": ")}`,
    appName && `App: ${appName}`,
  ];
  const stacks = crashedFirst(report).map((stack) =>
    [`${stack.title ?? "Stack"}${stack.crashed ? " (crashed)" : ""}`, ...stack.frames.map((frame, i) => frameText(report, frame, i))].join("\n"));
  return [joined(heading, "\n"), ...stacks].join("\n\n") + "\n";
}
