// What each source gave, and why not more.

import { linkToTasks } from "./choice.js";
import { brief, count, data, grid, html, note } from "./dom.js";

const FIRST_SOURCES = 10;
const MOST_SOURCES = 2000;

/** By the reasons in run.json. */
const DROPS = new Map([
  ["gate solution", "The original code fails a test"],
  ["gate empty", "The tests do not tell the cut code from the whole"],
  ["gate stable", "The tests' results change between runs"],
  ["gate sealed", "The agent could read the answer"],
  ["gate fair", "The tests need what the agent is not told"],
  ["gate strong", "The tests miss too many faults"],
  ["gate honest", "A stub passes too many tests"],
  ["cannot be judged outside", "Too few hidden checks could be made"],
  ["too few tests", "Too few tests check it"],
  ["wrong size", "It has too few or too many lines"],
  ["size", "It has too few or too many lines"],
  ["breaks too many tests", "Too much of the suite fails without it"],
  ["stops the suite", "The suite hangs or crashes without it"],
  ["does not parse", "The code does not parse without it"],
  ["does not compile", "The code does not compile without it"],
  ["cannot be masked", "Its endpoints cannot be taken out"],
  ["tests do not settle", "No steady set of tests was found"],
  ["needs too much of the library", "It needs too much of the library"],
  ["statement too long", "Its statement is too long"],
  ["excluded", "An earlier set has it"],
  ["too old", "Its code is older than --since"],
]);

/** @type {Record<string, string>} */
const STOPS = {
  source: "Stopped while it was fetched",
  license: "Stopped at its licence",
  environment: "Stopped while its environment was built",
  baseline: "Stopped at its own tests",
  cut: "Stopped while features were sought",
  gates: "Stopped while its candidates were checked",
};

/** The commonest first, in plain words. @param {Record<string, number>} drops */
export function dropsInWords(drops) {
  /** @type {Map<string, number>} */
  const sums = new Map();
  for (const [reason, number] of Object.entries(drops)) {
    const words = DROPS.get(reason) ?? reason;
    sums.set(words, (sums.get(words) ?? 0) + number);
  }
  return [...sums].sort((one, other) => other[1] - one[1]);
}

export function sourceTable() {
  /** @type {Map<string, number>} */
  const tasks = new Map();
  for (const { source } of data.tasks) tasks.set(source, (tasks.get(source) ?? 0) + 1);
  const records = new Map(data.run?.sources.map((it) => [it.spec, it]));
  const specs = [...new Set([...records.keys(), ...tasks.keys()])];
  /** @param {string[]} some */
  const table = (some) => {
    const rows = some.map((spec) => sourceRow(spec, tasks.get(spec) ?? 0, records.get(spec)));
    return grid(["Source", "Tasks", "Dropped", "Why"], rows);
  };
  const rest = specs.slice(FIRST_SOURCES, MOST_SOURCES);
  const more = html("details", {}, html("summary", {}, count(rest.length, "more source")));
  more.addEventListener("toggle", () => more.append(table(rest)), { once: true });
  return html(
    "section",
    { id: "sources" },
    html("h2", {}, "Sources"),
    html(
      "div",
      { class: "card" },
      table(specs.slice(0, FIRST_SOURCES)),
      rest.length > 0 && more,
      specs.length > MOST_SOURCES && note(`run.json and tasks.jsonl have the other ${specs.length - MOST_SOURCES}.`),
    ),
  );
}

/**
 * @param {string} spec
 * @param {number} tasks
 * @param {SourceRecord | undefined} record
 */
function sourceRow(spec, tasks, record) {
  const name = html("div", { class: "spec" }, brief(spec));
  const link = tasks > 0 ? linkToTasks({ source: spec }, tasks) : 0;
  if (!record) return [name, link, "–", html("small", {}, "Not in the last run")];
  const drops = dropsInWords(record.drops);
  const dropped = drops.reduce((sum, [, number]) => sum + number, 0);
  const reasons = drops.map(([words, number]) => html("div", {}, `${words}: ${number}`));
  const stop = record.reason && html("div", {}, `${STOPS[record.stage]}: ${record.reason}`);
  return [name, link, dropped, html("div", { class: "message" }, stop, reasons)];
}
