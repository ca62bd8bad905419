// Puts the page together: the heading, the three views, search and the choice of thread.

const CALL_ENDS = ["", ", threw", ", unfinished"];
const CHART_HINT = matchMedia("(hover: none)").matches
  ? "Tap a box for its time and to zoom to it · drag to move · pinch to zoom"
  : "Click a box to zoom to it · drag or A D to move · Ctrl+wheel or W S to zoom · Esc to reset";

/** @type {Trace} */
const trace = JSON.parse(element("data").textContent ?? "");
const busiestFirst = [...trace.threads].sort((a, b) => b.total - a.total);
const searchBox = /** @type {HTMLInputElement} */ (element("search"));
const threadBox = /** @type {HTMLSelectElement} */ (element("thread"));
const flame = addControls(new Chart(element("flame"), labelsOf(describePath)), element("tip"));
const timeline = addControls(new Chart(element("timeline"), labelsOf(describeCall)), element("tip"));
const table = new TopTable(findInFlame);

const views = {
  flame: { chart: flame, bounds: boundsNote(trace.paths, "heaviest", "call path") },
  timeline: { chart: timeline, bounds: boundsNote(trace.calls, "longest", "call") },
  top: { chart: undefined, bounds: "" },
};
const viewNames = /** @type {(keyof typeof views)[]} */ (Object.keys(views));
/** @type {Chart | undefined} */
let shownChart;
let matchesVisited = 0;
/** What the chosen threads ran, and for how long. */
let costs = costsOn(trace, []), shownTime = 0;
/** Of the methods that the search matches, the one that was clicked in the table. @type {Method | undefined} */
let soughtMethod;
let matchCount = 0;

/** @param {Labels["describe"]} describe @returns {Labels} */
function labelsOf(describe) {
  return { name: spanName, describe, onChoice: showFooter };
}

/** @param {Thread[]} threads */
function timeOf(threads) {
  return threads.reduce((sum, thread) => sum + thread.total, 0);
}

function chosenThread() {
  return threadBox.value ? busiestFirst[Number(threadBox.value)] : undefined;
}

/** @param {Span} span */
function spanName({ method }) {
  return method < 0 ? threadTitle(trace.threads[-1 - method]) : trace.methods[method].name;
}

/** @param {Span} span */
function describeSpan(span) {
  const signature = trace.methods[span.method]?.signature ?? "";
  return `${spanName(span)} ${signature}\n${milliseconds(span.duration)} ms of ${trace.clock} time`;
}

/** @param {Span} span */
function describePath(span) {
  const share = `${percentage(span.duration, shownTime)} of ${chosenThread() ? "the thread" : "all"}`;
  return `${describeSpan(span)}, ${share}${span.method < 0 ? "" : `, ${counted(span.detail, "call")}`}`;
}

/** @param {Span} span */
function describeCall(span) {
  return `${describeSpan(span)}, from ${milliseconds(span.start)} ms${CALL_ENDS[span.detail]}`;
}

/** @param {Spans} spans @param {string} adjective @param {string} noun */
function boundsNote({ kept, offered, longestDropped }, adjective, noun) {
  if (kept === offered) return "";
  return (
    `This shows the ${kept.toLocaleString("en")} ${adjective} of ${counted(offered, noun)}, over all threads. ` +
    `Those left out took ${milliseconds(longestDropped)} ms or less each, and search does not find them here. ` +
    "To see them, make a page of less, with --thread, or --from and --to."
  );
}

/** The chosen box stays described, since a finger cannot hover. */
function showFooter() {
  const thread = chosenThread();
  const scope = thread ? `for ${threadTitle(thread)} alone` : "summed over all threads of this page";
  const chosen = shownChart?.chosen && shownChart.labels.describe(shownChart.chosen);
  element("chosen").textContent = chosen ?? "";
  element("hint").textContent = shownChart ? CHART_HINT : `Exact, and ${scope} · choose a method to find it in the flame graph`;
}

function showMatchCount() {
  const offer = matchCount && shownChart ? " · Enter goes to each" : "";
  matchesVisited = 0;
  element("found").textContent = searchBox.value.trim() && counted(matchCount, "method") + offer;
}

/** @param {keyof typeof views} shown */
function showView(shown) {
  for (const name of viewNames) {
    element(name).hidden = name !== shown;
    element(`show-${name}`).setAttribute("aria-pressed", String(name === shown));
  }
  shownChart = views[shown].chart;
  element("bounds").textContent = views[shown].bounds;
  element("reset").hidden = !shownChart;
  showMatchCount();
  showFooter();
}

function showThreads() {
  const thread = chosenThread(), threads = thread ? [thread] : busiestFirst;
  costs = costsOn(trace, threads);
  shownTime = timeOf(threads);
  flame.show(flameRows(trace, threads));
  timeline.show(timelineRows(trace, threads));
  search(soughtMethod);
}

/** @param {Method | undefined} only Marks just this one, though other names may hold its own. */
function search(only) {
  const text = searchBox.value.trim().toLowerCase();
  const matches = trace.methods.map((method) => (only ? method === only : method.name.toLowerCase().includes(text)));
  const found = [...costs].filter(([index]) => matches[index]).map(([, cost]) => cost);
  for (const chart of [flame, timeline]) {
    chart.matches = text ? matches : null;
    chart.redraw();
  }
  table.show(found, shownTime);
  soughtMethod = only;
  matchCount = found.length;
  showMatchCount();
}

function visitNextMatch() {
  if (shownChart?.matches) element("found").textContent = shownChart.visitMatch(matchesVisited++);
}

/** @param {Method} method */
function findInFlame(method) {
  searchBox.value = method.name;
  search(method);
  showView("flame");
  flame.draw();
  visitNextMatch();
  flame.pane.focus(); // the button that had the focus is gone
}

/** @param {KeyboardEvent} event */
function handleKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Enter" && (event.target === searchBox || event.target === shownChart?.pane)) visitNextMatch();
  if (event.target === searchBox) return;
  if (event.key === "/") {
    event.preventDefault();
    searchBox.focus();
  } else if (shownChart && pressKey(shownChart, event.key.toLowerCase())) {
    event.preventDefault(); // or the list of threads, if it has the focus, would jump to one with that initial
  }
}

function showHeading() {
  const notes = [...trace.notes];
  if (trace.clock === "cpu") notes.push("each thread has its own cpu clock, so the timeline's threads do not line up");
  if (!trace.calls.offered) notes.push("there are no calls to show");
  document.title = element("name").textContent = trace.name;
  element("summary").textContent =
    `${trace.clock} clock · ${counted(trace.calls.offered, "call")} · ${counted(trace.threads.length, "thread")} · ` +
    `${milliseconds(timeOf(trace.threads))} ms in calls, summed over threads`;
  element("notes").append(...notes.map((note) => textElement("li", `Note: ${note}`)));
}

busiestFirst.forEach((thread, i) => threadBox.add(new Option(`${threadTitle(thread)} · ${briefTime(thread.total)}`, String(i))));
for (const name of viewNames) element(`show-${name}`).onclick = () => showView(name);
element("reset").onclick = () => shownChart?.reset();
threadBox.onchange = showThreads;
searchBox.oninput = () => search(undefined);
document.onkeydown = handleKey;
showHeading();
showThreads();
showView("flame");
