// The top table: every method that ran, a page of rows at a time.

const ROWS_PER_PAGE = 200;
const SORT_KEYS = /** @type {const} */ (["self", "total", "calls"]);

/** @param {string} id */
function element(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} tag @param {string} text */
function textElement(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text });
}

class TopTable {
  /** @type {Method[]} */
  methods = [];
  /** @type {typeof SORT_KEYS[number]} */
  key = "self";

  /** @param {number} wholeTime @param {(method: Method) => void} choose */
  constructor(wholeTime, choose) {
    this.wholeTime = wholeTime;
    this.choose = choose;
    this.body = /** @type {HTMLTableSectionElement} */ (element("rows"));
    element("more").onclick = () => this.addPage();
    for (const key of SORT_KEYS) element(`by-${key}`).onclick = () => this.show(this.methods, key);
  }

  /** @param {Method[]} methods */
  show(methods, key = this.key) {
    this.key = key;
    this.methods = methods.sort((a, b) => b[key] - a[key]);
    for (const other of SORT_KEYS) element(`by-${other}`).setAttribute("aria-pressed", String(other === key));
    this.body.replaceChildren();
    this.addPage();
  }

  addPage() {
    const shown = this.body.rows.length;
    for (const method of this.methods.slice(shown, shown + ROWS_PER_PAGE)) this.addRow(method);
    element("more").hidden = shown + ROWS_PER_PAGE >= this.methods.length;
  }

  /** @param {Method} method */
  addRow(method) {
    const row = this.body.insertRow();
    const share = `${((100 * method.self) / (this.wholeTime || 1)).toFixed(1)}%`;
    for (const figure of [milliseconds(method.self), share, milliseconds(method.total), String(method.calls)]) {
      row.insertCell().textContent = figure;
    }
    const name = textElement("button", method.name);
    name.onclick = () => this.choose(method);
    row.insertCell().append(name, " ", textElement("span", method.signature));
  }
}
