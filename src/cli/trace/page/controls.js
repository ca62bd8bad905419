// What the pointer, the wheel and the keys do to a chart.

const LEAST_DRAG = 4;

/** @param {HTMLElement} tip @param {MouseEvent} event @param {string} text */
function showTip(tip, event, text) {
  tip.textContent = text;
  tip.hidden = !text;
  const above = event.clientY - tip.offsetHeight - 8;
  const below = event.clientY + 16;
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 4))}px`;
  tip.style.top = `${below + tip.offsetHeight > innerHeight ? above : below}px`;
}

/** @param {Chart} chart @param {HTMLElement} tip */
function followPointer(chart, tip) {
  const { canvas } = chart;
  let dragged = 0;
  canvas.onpointerdown = (event) => {
    dragged = 0;
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    const span = event.buttons ? undefined : chart.spanAt(event.offsetX, event.offsetY);
    showTip(tip, event, span ? chart.labels.describe(span) : "");
    if (!event.buttons) return;
    dragged += Math.abs(event.movementX) + Math.abs(event.movementY);
    chart.pan(-event.movementX);
    chart.pane.scrollTop -= event.movementY;
  };
  canvas.onclick = (event) => {
    const span = chart.spanAt(event.offsetX, event.offsetY);
    if (span && dragged < LEAST_DRAG) chart.look(span.start, span.duration);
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

/** @param {Chart} chart @param {string} key */
function pressKey(chart, key) {
  if (key === "w" || key === "s") chart.zoom(key === "w" ? 2 / 3 : 3 / 2, 0.5);
  else if (key === "a" || key === "d") chart.pan(key === "a" ? -120 : 120);
  else if (key === "escape") chart.reset();
}

/** @param {Chart} chart @param {HTMLElement} tip */
function addControls(chart, tip) {
  followPointer(chart, tip);
  chart.canvas.addEventListener("wheel", (event) => turnWheel(chart, event), { passive: false });
  return chart;
}
