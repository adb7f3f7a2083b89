// The table of tasks. It draws one page of rows, however many there are.

import { bar, brief, count, data, filled, html, percent, titled } from "./dom.js";
import { rejected, toggle } from "./review.js";

const PAGE = 50;

/** @type {[key: keyof Row, title: string, cell: (task: Row) => Child][]} */
const COLUMNS = [
  ["title", "Task", (it) => [html("a", { href: `#${it.id}` }, titled(it.title)), html("small", {}, it.id)]],
  ["source", "Source", (it) => brief(it.source)],
  ["kind", "Kind", (it) => html("span", { class: "tag" }, it.kind)],
  ["lines", "Lines", (it) => it.lines],
  ["files", "Files", (it) => it.files],
  ["tests", "Tests", (it) => it.tests],
  ["strength", "Strength", (it) => [bar(it.strength ?? 0), percent(it.strength)]],
  ["written", "Written", (it) => it.written ?? "–"],
  ["pass_rate", "Pass rate", (it) => percent(it.pass_rate)],
];

/** @type {{words: string[], wanted: Map<keyof Row, string>, review: string, by: keyof Row | null, sign: number}} */
const choice = { words: [], wanted: new Map(), review: "", by: null, sign: 1 };
const searched = data.tasks.map((it) => `${it.id} ${it.title} ${it.source}`.toLowerCase());
const columnsInUse = COLUMNS.filter(([key]) => data.tasks.some((task) => task[key] !== null));
const tableHead = html("thead");
const tableBody = html("tbody");
const tally = html("span", { id: "tally", role: "status" });
const back = html("button", { onclick: () => turn(pageNumber - 1) }, "Previous");
const forth = html("button", { id: "next-page", onclick: () => turn(pageNumber + 1) }, "Next");
let pageNumber = 0;

/** The tasks that the filters leave, in the table's order. */
export let chosen = data.tasks;

export const search = html("input", { type: "search", id: "search", placeholder: "Search  /", "aria-label": "Search" });

export function taskTable() {
  search.addEventListener("input", () => {
    choice.words = search.value.toLowerCase().split(/\s+/);
    choose();
  });
  /** @type {(keyof Row)[]} */
  const keys = ["kind", "language", "difficulty", "source"];
  const filters = keys.map((key) => {
    const values = [...new Set(data.tasks.map((task) => String(task[key])))].sort();
    return values.length > 1 && menu(key, values, (value) => choice.wanted.set(key, value));
  });
  const review = menu("mark", ["kept", "rejected"], (value) => Object.assign(choice, { review: value }));
  document.addEventListener("review", showMarks);
  choose();
  return html(
    "section",
    { id: "tasks" },
    html("h2", {}, "Tasks"),
    html("div", { class: "controls" }, search, filters, review),
    html("div", { class: "card scrolls" }, html("table", {}, tableHead, tableBody)),
    html("div", { class: "controls pages" }, tally, back, forth),
  );
}

/** Turns to the task's page, and puts the focus on it. @param {Row | undefined} task */
export function focusRow(task) {
  const at = task ? chosen.indexOf(task) : -1;
  if (at < 0) return;
  turn(Math.floor(at / PAGE));
  tableBody.rows[at % PAGE].querySelector("a")?.focus();
}

/** @returns {Row | undefined} */
export function focusedRow() {
  const at = [...tableBody.rows].findIndex((row) => row.contains(document.activeElement));
  return at < 0 ? undefined : chosen[pageNumber * PAGE + at];
}

/** @type {(name: string, values: string[], set: (value: string) => void) => HTMLElement} */
const menu = (name, values, set) => {
  const options = values.map((value) => html("option", { value }, brief(value)));
  const select = html("select", { name, "aria-label": name }, html("option", { value: "" }, `Any ${name}`), options);
  select.addEventListener("change", () => {
    set(select.value);
    choose();
  });
  return select;
};

function choose() {
  const { words, wanted, review, by, sign } = choice;
  const conditions = [...wanted].filter(([, value]) => value);
  chosen = data.tasks.filter(
    (task, at) =>
      words.every((word) => searched[at].includes(word)) &&
      conditions.every(([key, value]) => task[key] === value) &&
      (!review || rejected.has(task.id) === (review === "rejected")),
  );
  if (by) chosen.sort((one, other) => compare(one[by], other[by], sign));
  const titles = columnsInUse.map(([key, title]) => {
    const order = key === by && (sign > 0 ? "ascending" : "descending");
    return html("th", { class: key, "aria-sort": order }, html("button", { onclick: () => sortBy(key) }, title));
  });
  filled(tableHead, {}, [html("tr", {}, titles, html("th", { class: "reject" }, "Reject"))]);
  turn(0);
}

/** What is not known comes last. @type {(one: Row[keyof Row], other: Row[keyof Row], sign: number) => number} */
const compare = (one, other, sign) =>
  one === null || other === null
    ? Number(one === null) - Number(other === null)
    : sign * (Number(one > other) - Number(one < other));

/** @param {keyof Row} key */
function sortBy(key) {
  Object.assign(choice, { by: key, sign: choice.by === key ? -choice.sign : 1 });
  choose();
  /** @type {HTMLElement | null} */ (tableHead.querySelector(`.${key} button`))?.focus();
}

/** @param {number} number */
function turn(number) {
  pageNumber = number;
  const [first, end] = [number * PAGE, Math.min(chosen.length, (number + 1) * PAGE)];
  const rows = chosen.slice(first, end).map((task) => {
    const box = html("input", { type: "checkbox", "aria-label": `Reject ${task.id}`, onchange: () => toggle(task.id) });
    const cells = columnsInUse.map(([key, , cell]) => html("td", { class: key }, cell(task)));
    return html("tr", {}, cells, html("td", { class: "reject" }, box));
  });
  filled(tableBody, {}, rows);
  tally.textContent = end ? `${first + 1} to ${end} of ${count(chosen.length, "task")}` : "No task matches.";
  [back.disabled, forth.disabled] = [number === 0, end === chosen.length];
  showMarks();
}

function showMarks() {
  [...tableBody.rows].forEach((row, at) => {
    const isRejected = rejected.has(chosen[pageNumber * PAGE + at].id);
    row.classList.toggle("rejected", isRejected);
    Object.assign(row.querySelector("input") ?? {}, { checked: isRejected });
  });
}
