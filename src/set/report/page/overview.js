// The set at a glance: the last run's funnel, and the plots of size and strength.

import { bar, card, count, data, html, note } from "./dom.js";
import { dropsInWords } from "./sources.js";

const STEPS = {
  found: "Found",
  licensed: "Licensed",
  built: "Built",
  tests_pass: "Tests pass",
  traced: "Traced",
  cut: "Cut",
  verified: "Gave tasks",
};
const SIZES = [0, 20, 50, 100, 200, 500, 1000, 2000];
const MOST_REASONS = 6;

export function overview() {
  const strengths = data.tasks.flatMap((task) => task.strength ?? []);
  const least = Math.floor(20 * strengths.reduce((one, other) => Math.min(one, other), 0.6));
  const step = least < 10 ? 10 : 5;
  const bounds = Array.from({ length: 100 / step + 1 }, (_, at) => 100 - step * at).filter(
    (it) => it > 5 * least - step,
  );
  const lines = data.tasks.map((task) => task.lines);
  const percents = strengths.map((it) => 100 * it + 1e-9);
  return html(
    "div",
    { class: "cards" },
    data.run && [sources(data.run), candidates(data.run)],
    card("Size", histogram(lines, SIZES, "tasks"), note("Tasks, by the lines that the solution adds.")),
    card("Strength", histogram(percents, bounds.reverse(), "tasks"), note("Tasks, by the % of mutants killed.")),
  );
}

/** @param {Run} run */
function sources({ funnel }) {
  return card(
    "Sources of the last run",
    bars(Object.entries(STEPS).map(([key, name]) => [name, funnel[key] ?? 0, ""])),
  );
}

/** @param {Run} run */
function candidates({ drops, tasks }) {
  /** @type {[string, number, string][]} */
  const ranked = dropsInWords(drops).map(([reason, number]) => [reason, number, "dropped"]);
  const rest = ranked.slice(MOST_REASONS);
  const others = rest.map(([reason, number]) => html("li", {}, `${reason}: ${number}`));
  return card(
    "Its candidates, and why they were dropped",
    bars([["Verified", tasks, ""], ...ranked.slice(0, MOST_REASONS)]),
    rest.length > 0 &&
      html("details", {}, html("summary", {}, count(rest.length, "more reason")), html("ul", {}, others)),
  );
}

/** @param {[label: string, number: number, tone: string][]} rows */
function bars(rows) {
  const most = Math.max(1, ...rows.map(([, number]) => number));
  const cells = rows.map(([label, number, tone]) => [
    html("span", {}, label),
    bar(number / most, tone),
    html("b", {}, number),
  ]);
  return html("div", { class: "bars" }, cells);
}

/**
 * @param {number[]} values
 * @param {number[]} bounds the least value of each column
 * @param {string} unit
 */
function histogram(values, bounds, unit) {
  const heights = bounds.map((low, at) => values.filter((it) => it >= low && it < (bounds[at + 1] ?? Infinity)).length);
  const most = Math.max(1, ...heights);
  const columns = heights.map((height, at) =>
    html(
      "div",
      { role: "listitem", "aria-label": `${height} ${unit} from ${bounds[at]}` },
      html("b", {}, height || ""),
      html("span", { class: "column", style: `height:${(5.8 * height) / most}rem` }),
      html("small", {}, bounds[at] >= 1000 ? `${bounds[at] / 1000}k` : bounds[at]),
    ),
  );
  return html("div", { class: "histogram", role: "list" }, columns);
}
