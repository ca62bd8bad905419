// Decoded reports as text that fits a bug tracker's field. The text says what it leaves out.

/** Jira's text fields take 32,767 characters by default, and GitHub's twice that. */
const MAX_COPIED_CHARACTERS = 30000;
const MAX_LINE_CHARACTERS = 1000;
/** Kept free in each list, for the line that says what was left out. */
const OMISSION_CHARACTERS = 100;

/** @param {string} line */
function shortened(line) {
  return line.length > MAX_LINE_CHARACTERS ? `${line.slice(0, MAX_LINE_CHARACTERS).replace(/[\ud800-\udbff]$/, "")}…` : line;
}

/**
 * The texts of as many items as fit, in their order, and then a count of the rest.
 * @template Item
 * @param {Item[]} items @param {string} noun @param {number} room @param {string} between
 * @param {(item: Item, index: number, room: number) => string} textOf
 */
function fitted(items, noun, room, between, textOf) {
  const texts = [];
  room -= OMISSION_CHARACTERS;
  for (const [i, item] of items.entries()) {
    const text = textOf(item, i, room);
    room -= text.length + between.length;
    if (room < 0) return [...texts, `[${counted(items.length - i, `more ${noun}`)} left out; see the decoded log]`].join(between);
    texts.push(text);
  }
  return texts.join(between);
}

/** @param {Source[]} chain */
function chainLines(chain) {
  return chain.map((source, i) => joined([functionName(source), placeText(source), i + 1 < chain.length && "(inlined)"], "  "));
}

/** @param {Frame | FirstAppFrame} frame */
function unverifiedMark(frame) {
  return isUnverified(frame) ? "  (unverified)" : "";
}

/** @param {Frame} frame @param {number} index @param {Frame | undefined} previous */
function frameText(frame, index, previous) {
  const lines = frame.source?.length ? chainLines(frame.source) : [frame.text.trim()];
  if (isGenerated(frame)) lines.push(`${lines.pop()}  (${GENERATED})`);
  for (const [i, chain] of (frame.alternatives ?? []).entries()) lines.push(i ? "or" : "either", ...chainLines(chain));
  const reason = needsReason(frame) && joined([frame.status, frame.reason !== previous?.reason && inPageTerms(frame.reason ?? "")], ": ");
  return `${String(index).padStart(4)}  ${lines.map(shortened).join("\n      ")}${unverifiedMark(frame)}${reason ? `\n      [${shortened(reason)}]` : ""}`;
}

/** @param {CrashReport} report @param {Stack} stack @param {number} room */
function stackText(report, { title, crashed, frames }, room) {
  const heading = `${shortened(title ?? "Stack")}${crashed ? ` (${failureWord(report)})` : ""}\n`;
  return heading + fitted(frames, "frame", room - heading.length, "\n", (frame, i) => frameText(frame, i, frames[i - 1]));
}

/** @param {FirstAppFrame} first */
function firstAppFrameText(first) {
  const call = shortened(first.source ? chainLines([first.source])[0] : first.text.trim());
  return `First in the app: ${call}${first.status === "resolved" ? "" : `  (${first.status})`}${unverifiedMark(first)}`;
}

/** @param {CrashReport} report */
function headingText(report) {
  const { cause, root_cause, first_in_app, app } = report;
  const appName = joined([app.package, app.version], " "), warning = unverifiedWarning(report);
  return joined([
    shortened(joined([cause.type, cause.message], ": ") || NO_CAUSE),
    root_cause && shortened(`Root cause: ${joined([root_cause.type, root_cause.message], ": ")}`),
    first_in_app && firstAppFrameText(first_in_app),
    appName && shortened(`App: ${appName}`),
    warning && shortened(`Unverified: ${warning}`),
  ], "\n");
}

/** A stack takes at most half of the room that is left, so that a deep one leaves some for its causes. @param {CrashReport} report @param {number} room */
function reportText(report, room) {
  const stacks = crashedFirst(report).filter((stack, i) => i === 0 || isCentral(report, stack) || stack.frames.some(isOwn));
  const idle = report.stacks.length - stacks.length;
  const heading = headingText(report), ending = idle && `[${counted(idle, "stack")} with no frame in the app left out; see the decoded log]`;
  const body = fitted(stacks, "stack", room - heading.length - OMISSION_CHARACTERS, "\n\n",
    (stack, i, left) => stackText(report, stack, i + 1 < stacks.length ? left / 2 : left));
  return joined([heading, body, ending], "\n\n");
}

/** @param {CrashReport[]} reports @param {string[]} remarks What holds for the whole log. */
function reportsText(reports, remarks) {
  const lead = remarks.map((remark) => `${shortened(remark)}\n\n`).join("");
  return `${lead}${fitted(reports, "report", MAX_COPIED_CHARACTERS - lead.length, "\n\n\n", (report, _, left) => reportText(report, left))}\n`;
}
