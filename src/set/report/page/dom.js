// Building blocks. Strings become text nodes, so nothing from a repository is ever parsed as markup.

/** @type {Data} */
export const data = JSON.parse(document.getElementById("data")?.textContent ?? "");

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

/** @type {(tag: string, attributes?: Attributes, ...children: Child[]) => SVGElement} */
export const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/**
 * @template {Element} Parent
 * @param {Parent} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (value !== undefined && value !== false) element.setAttribute(name, String(value));
  }
  /** @param {Child} child */
  const add = (child) => {
    if (Array.isArray(child)) child.forEach(add);
    else if (child || child === 0) element.append(child instanceof Node ? child : String(child));
  };
  element.replaceChildren();
  add(children);
  return element;
}

/** @type {(title: string, ...children: Child[]) => HTMLElement} */
export const card = (title, ...children) => html("section", { class: "card" }, html("h3", {}, title), children);

/** @type {(...children: Child[]) => HTMLElement} */
export const note = (...children) => html("p", { class: "note" }, children);

/** @type {(header: Child[], rows: Child[][]) => HTMLElement} */
export const grid = (header, rows) => {
  const line = (/** @type {"th" | "td"} */ tag, /** @type {Child[]} */ cells) =>
    html(
      "tr",
      {},
      cells.map((cell) => html(tag, {}, cell)),
    );
  const body = rows.map((row) => line("td", row));
  const table = html("table", {}, html("thead", {}, line("th", header)), html("tbody", {}, body));
  return html("div", { class: "scrolls", tabindex: 0 }, table);
};

/** @type {(share: number, tone?: string) => HTMLElement} */
export const bar = (share, tone = "") =>
  html("span", { class: "bar" }, html("span", { class: tone, style: `width:${100 * share}%` }));

/** @type {(share: number | null | undefined, digits?: number) => string} */
export const percent = (share, digits = 0) => (typeof share === "number" ? `${(100 * share).toFixed(digits)}%` : "–");

/** @type {(number: number, noun: string) => string} */
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** @type {(name: string) => string} */
export const spaced = (name) => name.replaceAll("_", " ");

/** A title, with what it has between backticks as code. @type {(title: string) => Child[]} */
export const titled = (title) => title.split("`").map((part, at) => (at % 2 ? html("code", {}, part) : part));

/** @type {(spec: string) => string} */
export const brief = (spec) => spec.replace(/(@[0-9a-f]{7})[0-9a-f]{33}$/, "$1");
