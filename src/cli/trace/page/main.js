// Puts the page together: the heading, the three views, search and the choice of thread.

const CALL_ENDS = ["", ", threw", ", unfinished"];
const CHART_HINT = "Click a box to zoom to it · drag or A D to move · Ctrl+wheel or W S to zoom · Esc to reset";
const TABLE_HINT = "Exact, and summed over all threads of this page · click a method to find it in the flame graph";

/** @type {Trace} */
const trace = JSON.parse(element("data").textContent ?? "");
const wholeTime = trace.threads.reduce((sum, thread) => sum + thread.total, 0);
const busiestFirst = [...trace.threads].sort((a, b) => b.total - a.total);
const searchBox = /** @type {HTMLInputElement} */ (element("search"));
const threadBox = /** @type {HTMLSelectElement} */ (element("thread"));
const flame = addControls(new Chart(element("flame"), { name: spanName, describe: describePath }), element("tip"));
const timeline = addControls(new Chart(element("timeline"), { name: spanName, describe: describeCall }), element("tip"));
const table = new TopTable(wholeTime, findInFlame);

const views = {
  flame: { chart: flame, bounds: boundsNote(trace.paths, "heaviest", "call path") },
  timeline: { chart: timeline, bounds: boundsNote(trace.calls, "longest", "call") },
  top: { chart: undefined, bounds: "" },
};
const viewNames = /** @type {(keyof typeof views)[]} */ (Object.keys(views));
/** @type {Chart | undefined} */
let shownChart;
let matchesVisited = 0;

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
  const share = ((100 * span.duration) / (wholeTime || 1)).toFixed(1);
  return `${describeSpan(span)}, ${share}% of all${span.method < 0 ? "" : `, ${counted(span.detail, "call")}`}`;
}

/** @param {Span} span */
function describeCall(span) {
  return `${describeSpan(span)}, from ${milliseconds(span.start)} ms${CALL_ENDS[span.detail]}`;
}

/** @param {Spans} spans @param {string} adjective @param {string} noun */
function boundsNote({ kept, offered, longestDropped }, adjective, noun) {
  if (kept === offered) return "";
  return (
    `This shows the ${kept.toLocaleString("en")} ${adjective} of ${counted(offered, noun)}. ` +
    `Those left out took ${milliseconds(longestDropped)} ms or less each, and search does not find them here. ` +
    "To see them, make a page of a shorter time with --from and --to."
  );
}

/** @param {keyof typeof views} shown */
function showView(shown) {
  for (const name of viewNames) {
    element(name).hidden = name !== shown;
    element(`show-${name}`).setAttribute("aria-pressed", String(name === shown));
  }
  shownChart = views[shown].chart;
  matchesVisited = 0;
  element("bounds").textContent = views[shown].bounds;
  element("hint").textContent = shownChart ? CHART_HINT : TABLE_HINT;
  threadBox.hidden = element("reset").hidden = !shownChart;
}

function showThreads() {
  const threads = threadBox.value ? [busiestFirst[Number(threadBox.value)]] : busiestFirst;
  flame.show(flameRows(trace, threads));
  timeline.show(timelineRows(trace, threads));
}

/** @param {Method} [only] Marks just this one, though other names may hold its own. */
function search(only) {
  const text = searchBox.value.trim().toLowerCase();
  const matches = trace.methods.map((method) => (only ? method === only : method.name.toLowerCase().includes(text)));
  const found = trace.methods.filter((method, i) => method.calls && matches[i]);
  for (const chart of [flame, timeline]) {
    chart.matches = text ? matches : null;
    chart.redraw();
  }
  table.show(found);
  matchesVisited = 0;
  element("found").textContent = text && counted(found.length, "method") + (found.length ? " · Enter goes to each" : "");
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
}

/** @param {KeyboardEvent} event */
function handleKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target === threadBox) return;
  if (event.target === searchBox) {
    if (event.key === "Enter") visitNextMatch();
  } else if (event.key === "/") {
    event.preventDefault();
    searchBox.focus();
  } else if (shownChart) {
    pressKey(shownChart, event.key.toLowerCase());
  }
}

function showHeading() {
  const notes = [...trace.notes];
  if (trace.clock === "cpu") notes.push("each thread has its own cpu clock, so the timeline's threads do not line up");
  if (!trace.calls.offered) notes.push("there are no calls to show");
  document.title = element("name").textContent = trace.name;
  element("summary").textContent =
    `${trace.clock} clock · ${counted(trace.calls.offered, "call")} · ${counted(trace.threads.length, "thread")} · ` +
    `${milliseconds(wholeTime)} ms in calls, summed over threads`;
  element("notes").append(...notes.map((note) => textElement("li", `Note: ${note}`)));
}

busiestFirst.forEach((thread, i) => threadBox.add(new Option(threadTitle(thread), String(i))));
for (const name of viewNames) element(`show-${name}`).onclick = () => showView(name);
element("reset").onclick = () => shownChart?.reset();
threadBox.onchange = showThreads;
searchBox.oninput = () => search();
document.onkeydown = handleKey;
showHeading();
showThreads();
search();
showView("flame");
