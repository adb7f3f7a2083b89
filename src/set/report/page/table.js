// The table of tasks. It draws one page of rows, however many there are.

import { keep, recall } from "./address.js";
import { choose, chosen, chosenModels, controls, foundNames } from "./choice.js";
import { bar, brief, count, data, filled, html, percent, titled } from "./dom.js";
import { markOf } from "./marks.js";
import { reasonField, toggle } from "./review.js";

const PAGE = 50;
const MOST_NAMES = 3;

/** @type {[key: Fact, title: string, cell: (task: Row) => Child][]} */
const COLUMNS = [
  ["title", "Task", titleCell],
  ["source", "Source", (it) => brief(it.source)],
  ["kind", "Kind", (it) => html("span", { class: "tag" }, it.kind)],
  ["lines", "Lines", (it) => it.lines],
  ["files", "Files", (it) => it.files],
  ["tests", "Tests", (it) => it.tests],
  ["strength", "Strength", (it) => [bar(it.strength ?? 0), percent(it.strength)]],
  ["written", "Written", (it) => it.written ?? "–"],
  ["pass_rate", "Pass rate", (it) => percent(it.pass_rate)],
];

const columnsInUse = COLUMNS.filter(([key]) => data.tasks.some((task) => task[key] !== null));
const tableSection = html("section", { id: "tasks" });
const tableHead = html("thead");
const tableBody = html("tbody");
const tally = html("span", { id: "tally", role: "status" });
const back = html("button", { onclick: () => leaf(-1) }, "Previous");
const forth = html("button", { id: "next-page", onclick: () => leaf(1) }, "Next");
let pageNumber = 0;

export function taskTable() {
  document.addEventListener("review", showMarks);
  document.addEventListener("choice", drawTable);
  return filled(tableSection, {}, [
    html("h2", {}, "Tasks"),
    controls(),
    html("div", { class: "card scrolls" }, html("table", {}, tableHead, tableBody)),
    html("div", { class: "controls pages" }, tally, back, forth),
  ]);
}

/** Turns to the task's page, and puts the focus on it. @param {Row | undefined} task */
export function focusRow(task) {
  const at = task ? chosen.indexOf(task) : -1;
  if (at < 0) return;
  const number = Math.floor(at / PAGE);
  if (number !== pageNumber) turn(number);
  tableBody.rows[at % PAGE].querySelector("a")?.focus();
}

/** @returns {Row | undefined} */
export function focusedRow() {
  const at = [...tableBody.rows].findIndex((row) => row.contains(document.activeElement));
  return at < 0 ? undefined : chosen[pageNumber * PAGE + at];
}

/** @param {Row} task */
function titleCell(task) {
  const names = foundNames(task);
  const more = names.length > MOST_NAMES && ` and ${names.length - MOST_NAMES} more`;
  return [
    html("a", { href: `#${task.id}` }, titled(task.title)),
    html("small", {}, task.id),
    names.length > 0 && html("small", { class: "found" }, `has ${names.slice(0, MOST_NAMES).join(", ")}`, more),
    reasonField(task.id),
  ];
}

function drawTable() {
  const titles = columnsInUse.map(([key, title]) => {
    const order = key === recall("sort") && (recall("order") === "descending" ? "descending" : "ascending");
    return html("th", { class: key, "aria-sort": order }, html("button", { onclick: () => sortBy(key) }, title));
  });
  const models = chosenModels().map((at) => html("th", { class: "share" }, data.board.models[at].model));
  filled(tableHead, {}, [html("tr", {}, titles, models, html("th", { class: "reject" }, "Reject"))]);
  const last = Math.ceil(chosen.length / PAGE);
  const wanted = Number.parseInt(recall("page"), 10) || 1;
  turn(Math.max(1, Math.min(wanted, last)) - 1);
}

/** @param {Fact} key */
function sortBy(key) {
  const isSecondPress = recall("sort") === key && !recall("order");
  choose({ sort: key, order: isSecondPress ? "descending" : "" });
  /** @type {HTMLElement | null} */ (tableHead.querySelector(`.${key} button`))?.focus();
}

/** The buttons are below the table, and a page is read from its top. @param {number} step */
function leaf(step) {
  turn(pageNumber + step);
  focusRow(chosen[pageNumber * PAGE]);
  tableSection.scrollIntoView();
}

/** @param {number} number */
function turn(number) {
  pageNumber = number;
  keep({ page: number ? String(number + 1) : "" });
  const [first, end] = [number * PAGE, Math.min(chosen.length, (number + 1) * PAGE)];
  const rows = chosen.slice(first, end).map((task) => {
    const box = html("input", { type: "checkbox", "aria-label": `Reject ${task.id}`, onchange: () => toggle(task.id) });
    const cells = columnsInUse.map(([key, , cell]) => html("td", { class: key }, cell(task)));
    const shares = chosenModels().map((at) => html("td", { class: "share" }, percent(task.resolved[at])));
    return html("tr", {}, cells, shares, html("td", { class: "reject" }, box));
  });
  filled(tableBody, {}, rows);
  tally.textContent = end ? `${first + 1} to ${end} of ${count(chosen.length, "task")}` : "No task matches.";
  [back.disabled, forth.disabled] = [number === 0, end === chosen.length];
  showMarks();
}

function showMarks() {
  [...tableBody.rows].forEach((row, at) => {
    const { isRejected } = markOf(chosen[pageNumber * PAGE + at].id);
    row.classList.toggle("rejected", isRejected);
    Object.assign(row.querySelector(".reject input") ?? {}, { checked: isRejected });
  });
}
