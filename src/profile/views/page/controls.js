// What the pointer, fingers, the wheel and the keys do to a chart.

const MIN_DRAG = 4;
const NARROWEST_PINCH = 20;

/** @param {HTMLElement} tip @param {MouseEvent} event @param {string} text */
function showTip(tip, event, text) {
  tip.textContent = text;
  tip.hidden = !text;
  const above = event.clientY - tip.offsetHeight - 8;
  const below = event.clientY + 16;
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 4))}px`;
  tip.style.top = `${below + tip.offsetHeight > innerHeight ? above : below}px`;
}

/** Keeps the times under two fingers where they are. @param {Chart} chart @param {number} still @param {number} from @param {number} to */
function pinch(chart, still, from, to) {
  const [before, after] = [from, to].map((x) => Math.max(Math.abs(x - still), NARROWEST_PINCH));
  chart.zoom(before / after, still / chart.canvas.clientWidth);
}

/** @param {Chart} chart @param {HTMLElement} tip */
function followPointer(chart, tip) {
  const { canvas } = chart;
  /** Where each finger, or the pressed mouse, last was. @type {Map<number, PointerEvent>} */
  const pressed = new Map();
  let dragged = 0;
  canvas.onpointerdown = (event) => {
    dragged = pressed.size ? MIN_DRAG : 0;
    pressed.set(event.pointerId, event);
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onlostpointercapture = (event) => pressed.delete(event.pointerId);
  canvas.onpointermove = (event) => {
    const last = pressed.get(event.pointerId);
    const span = last ? undefined : chart.spanAt(event.offsetX, event.offsetY);
    showTip(tip, event, span ? chart.labels.describe(span) : "");
    if (!last) return;
    pressed.set(event.pointerId, event);
    dragged += Math.abs(event.clientX - last.clientX) + Math.abs(event.clientY - last.clientY);
    const other = [...pressed.values()].find(({ pointerId }) => pointerId !== event.pointerId);
    if (other) return pinch(chart, other.clientX, last.clientX, event.clientX);
    chart.pan(last.clientX - event.clientX);
    // The browser itself scrolls under a finger.
    if (event.pointerType === "mouse") chart.pane.scrollTop += last.clientY - event.clientY;
  };
  canvas.onclick = (event) => {
    // The browser sends no click after a finger has dragged, and a finger is never quite still.
    if (dragged >= MIN_DRAG && !(event instanceof PointerEvent && event.pointerType === "touch")) return;
    const span = chart.spanAt(event.offsetX, event.offsetY);
    chart.choose(span);
    if (span) chart.look(span.start, span.duration);
  };
  canvas.onpointerleave = chart.pane.onscroll = () => (tip.hidden = true);
}

/** A pinch on a touchpad arrives as the wheel with Ctrl. @param {Chart} chart @param {WheelEvent} event */
function turnWheel(chart, event) {
  if (event.ctrlKey || event.metaKey) {
    chart.zoom(2 ** (Math.max(-50, Math.min(event.deltaY, 50)) / 80), event.offsetX / chart.canvas.clientWidth);
  } else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
    chart.pan(event.deltaX || event.deltaY);
  } else {
    return;
  }
  event.preventDefault();
}

/** Returns whether the key is one of the chart's. @param {Chart} chart @param {string} key */
function pressKey(chart, key) {
  if (key === "w" || key === "s") chart.zoom(key === "w" ? 2 / 3 : 3 / 2, 0.5);
  else if (key === "a" || key === "d") chart.pan(key === "a" ? -120 : 120);
  else if (key === "escape") chart.reset();
  else return false;
  return true;
}

/** @param {Chart} chart @param {HTMLElement} tip */
function addControls(chart, tip) {
  followPointer(chart, tip);
  chart.canvas.addEventListener("wheel", (event) => turnWheel(chart, event), { passive: false });
  return chart;
}
