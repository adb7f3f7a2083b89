// Which tasks the table shows, and in which order: the search, the filters and the sorting.

import { keep, onTravel, recall } from "./address.js";
import { brief, data, html } from "./dom.js";
import { markOf } from "./marks.js";

/** @type {Fact[]} */
const FILTERED = ["kind", "language", "difficulty", "source"];

const modelNames = data.board.models.map((it) => it.model);
const searched = data.tasks.map((it) => `${it.id} ${it.title} ${it.source}\n${it.names}`.toLowerCase());
const menus = [
  ...FILTERED.map((key) => menu(key, `Any ${key}`, [...new Set(data.tasks.map((it) => String(it[key])))].sort())),
  menu("resolves", "Resolved by", modelNames, "Resolved by "),
  menu("fails", "Failed by", modelNames, "Failed by "),
  menu("mark", "Any mark", ["kept", "rejected"]),
];

export const search = html("input", { type: "search", id: "search", placeholder: "Search  /", "aria-label": "Search" });

/** The tasks that the filters leave, in the table's order. */
export let chosen = data.tasks;

export function controls() {
  search.addEventListener("input", () => choose({ search: search.value }));
  onTravel(select);
  select();
  // A fact that all tasks share is no filter, but a single model is.
  const offered = menus.filter((it, at) => it.options.length > (at < FILTERED.length ? 2 : 1));
  return html("div", { class: "controls" }, search, offered);
}

/** @param {Record<string, string>} values */
export function choose(values) {
  keep({ ...values, page: "" });
  select();
}

/** A button that leads to the table, with only these filters. @type {(filters: Record<string, string>, text: Child) => HTMLElement} */
export const linkToTasks = (filters, text) => {
  const onclick = () => {
    const cleared = Object.fromEntries(menus.map((it) => [it.name, ""]));
    choose({ ...cleared, search: "", ...filters });
    document.getElementById("tasks")?.scrollIntoView();
  };
  return html("button", { class: "link", onclick }, text);
};

/** The places on the board of the models that the filters name. */
export const chosenModels = () => [...new Set([modelOf("resolves"), modelOf("fails")])].filter((at) => at >= 0);

/** The names in which the search found what the task's row does not show. @param {Row} task */
export function foundNames({ id, title, source, names }) {
  const inRow = `${id} ${title} ${source}`.toLowerCase();
  const words = searchWords().filter((word) => !inRow.includes(word));
  return names.split("\n").filter((name) => words.some((word) => name.toLowerCase().includes(word)));
}

/**
 * @param {string} name
 * @param {string} any what it says while nothing is chosen
 * @param {string[]} values
 */
function menu(name, any, values, before = "") {
  const options = values.map((value) => html("option", { value }, before + brief(value)));
  const element = html("select", { name, "aria-label": any }, html("option", { value: "" }, any), options);
  element.addEventListener("change", () => choose({ [name]: element.value }));
  return element;
}

/** @type {(name: string) => string} */
const picked = (name) => menus.find((it) => it.name === name)?.value ?? "";

/** @type {(name: string) => number} */
const modelOf = (name) => modelNames.indexOf(picked(name));

/** The parts of a test's id, and of a dotted name, are found one by one. */
function searchWords() {
  const text = recall("search").toLowerCase();
  return text.split(/\s+|::|(?<=[a-z_])\.(?=[a-z_])/);
}

function select() {
  if (search.value !== recall("search")) search.value = recall("search");
  for (const element of menus) {
    element.value = recall(element.name);
    // An old address may name what the set no longer has.
    if (element.selectedIndex < 0) element.value = "";
  }
  const words = searchWords();
  const conditions = FILTERED.filter(picked).map((key) => ({ key, value: picked(key) }));
  const review = picked("mark");
  const [ahead, behind] = [modelOf("resolves"), modelOf("fails")];
  chosen = data.tasks.filter(
    (task, at) =>
      words.every((word) => searched[at].includes(word)) &&
      conditions.every(({ key, value }) => task[key] === value) &&
      (!review || markOf(task.id).isRejected === (review === "rejected")) &&
      splits(task, ahead, behind),
  );
  const by = /** @type {Fact} */ (recall("sort"));
  const sign = recall("order") === "descending" ? -1 : 1;
  if (by) chosen.sort((one, other) => compare(one[by], other[by], sign));
  document.dispatchEvent(new Event("choice"));
}

/**
 * Whether one model resolves the task and another fails it; of several runs, whether it does so more often.
 * A negative place is no model.
 * @type {(task: Row, ahead: number, behind: number) => boolean}
 */
const splits = ({ resolved }, ahead, behind) => {
  const high = ahead < 0 ? 1 : resolved[ahead];
  const low = behind < 0 ? 0 : resolved[behind];
  if (high === null || low === null) return false;
  return ahead >= 0 && ahead === behind ? high > 0 && high < 1 : high > low;
};

/** What is not known comes last. @type {(one: Row[Fact], other: Row[Fact], sign: number) => number} */
const compare = (one, other, sign) =>
  one === null || other === null
    ? Number(one === null) - Number(other === null)
    : sign * (Number(one > other) - Number(one < other));
