// Draws one frame of a chart.

const ROW_HEIGHT = 18;
const RULER_HEIGHT = 22;
const NARROWEST_BOX = 2;
const NARROWEST_LABEL = 30;
const MIN_LETTERS_BESIDE_TIME = 10;
const HUES = [8, 28, 48, 85, 135, 170, 195, 215, 250, 290, 330];

/** The same for all methods of a class. @param {string} name */
function hueOf(name) {
  let hash = 0;
  for (let i = name.lastIndexOf(".") - 1; i >= 0; i--) hash = (hash * 31 + name.charCodeAt(i)) >>> 0;
  return HUES[hash % HUES.length];
}

/** Drops the package and then the class, until the name fits. @param {string} name @param {number} room */
function shorterName(name, room) {
  const parts = name.split(".");
  return [name, parts.slice(-2).join(".")].find((short) => short.length <= room) ?? parts[parts.length - 1];
}

class Painter {
  /** @param {Chart} chart */
  constructor(chart) {
    const { canvas } = chart;
    const style = getComputedStyle(canvas);
    const names = ["paper", "panel", "line", "ink", "faint", "crowd", "dimmed", "match", "tone"];
    this.theme = Object.fromEntries(names.map((name) => [name, style.getPropertyValue(`--${name}`)]));
    this.chart = chart;
    this.width = canvas.clientWidth;
    this.height = canvas.clientHeight;
    this.scale = this.width / (chart.to - chart.from);
    canvas.width = Math.round(this.width * devicePixelRatio);
    canvas.height = Math.round(this.height * devicePixelRatio);
    this.pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    this.pen.font = "11px ui-monospace, monospace";
    this.letterWidth = this.pen.measureText("m").width;
  }

  paint() {
    const { rows, pane } = this.chart;
    for (let i = Math.floor(pane.scrollTop / ROW_HEIGHT); i < rows.length; i++) {
      const y = RULER_HEIGHT + i * ROW_HEIGHT - Math.round(pane.scrollTop);
      if (y > this.height) break;
      this.row(rows[i], y);
    }
    this.ruler();
  }

  /** @param {Row} row @param {number} y */
  row({ heading, spans }, y) {
    if (heading) {
      this.fill(this.theme.panel, 0, this.width, y);
      this.text(this.theme.ink, heading, 6, y);
    }
    const { matches } = this.chart;
    this.spans(spans, y, false);
    if (matches) this.spans(spans, y, true);
  }

  /**
   * Neighbours too narrow to tell apart become one bar, so the work is bounded by the pixels.
   * @param {Span[]} spans @param {number} y @param {boolean} onlyMatches
   */
  spans(spans, y, onlyMatches) {
    const { from, to, matches } = this.chart;
    const plain = onlyMatches ? this.theme.match : matches ? this.theme.dimmed : "";
    let [barLeft, barRight] = [0, 0];
    for (let i = firstReaching(spans, from); i < spans.length && spans[i].start <= to; i++) {
      const span = spans[i];
      if (matches && Boolean(matches[span.method]) !== onlyMatches) continue;
      const left = Math.floor(Math.max(0, (span.start - from) * this.scale));
      const right = Math.floor(Math.min(this.width, (span.start + span.duration - from) * this.scale));
      if (right - left > NARROWEST_BOX) {
        this.box(span, plain, left, right - 1, y);
        continue;
      }
      if (left > barRight) {
        this.fill(plain || this.theme.crowd, barLeft, barRight, y);
        barLeft = left;
      }
      barRight = Math.max(right, left + 1);
    }
    this.fill(plain || this.theme.crowd, barLeft, barRight, y);
  }

  /** @param {Span} span @param {string} color @param {number} left @param {number} right @param {number} y */
  box(span, color, left, right, y) {
    const name = this.chart.labels.name(span);
    const isThread = span.method < 0;
    this.fill(isThread ? this.theme.line : color || `hsl(${hueOf(name)} ${this.theme.tone})`, left, right, y);
    if (span === this.chart.chosen) this.fill(this.theme.ink, left, right, y + ROW_HEIGHT - 3, 2);
    if (right - left < NARROWEST_LABEL) return;
    const letters = Math.floor((right - left - 6) / this.letterWidth);
    const time = briefTime(span.duration);
    const hasTime = letters > time.length + Math.min(name.length, MIN_LETTERS_BESIDE_TIME);
    const room = hasTime ? letters - time.length - 1 : letters;
    const short = isThread ? name : shorterName(name, room);
    const ink = color === this.theme.dimmed ? this.theme.faint : this.theme.ink;
    const label = short.length > room ? `${short.slice(0, room - 1)}…` : short;
    this.text(ink, hasTime ? `${label} ${time}` : label, left + 3, y);
  }

  ruler() {
    const { from, to } = this.chart;
    const least = 110 / this.scale;
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
    const decimals = Math.max(0, 6 - Math.floor(Math.log10(step)));
    this.fill(this.theme.paper, 0, this.width, 0, RULER_HEIGHT);
    for (let time = Math.ceil(from / step) * step; time < to && time + step > time; time += step) {
      const x = Math.floor((time - from) * this.scale);
      this.fill(this.theme.line, x, x + 1, 0, RULER_HEIGHT);
      this.text(this.theme.faint, `${milliseconds(time, decimals)} ms`, x + 4, 2);
    }
  }

  /** @param {string} color @param {number} left @param {number} right @param {number} y */
  fill(color, left, right, y, height = ROW_HEIGHT - 1) {
    this.pen.fillStyle = color;
    this.pen.fillRect(left, y, right - left, height);
  }

  /** @param {string} color @param {string} text @param {number} x @param {number} y */
  text(color, text, x, y) {
    this.pen.fillStyle = color;
    this.pen.fillText(text, x, y + 12);
  }
}
