// The leaderboard.

import { brief, count, data, grid, html, note, percent, spaced } from "./dom.js";

const MOST_GROUPS = 200;

export function leaderboard() {
  const { models, comparisons } = data.board;
  if (models.length === 0) return null;
  const k = Math.min(...models.map((it) => it.runs));
  const amount = (/** @type {Model} */ it, /** @type {string} */ name) => it.usage[name]?.mean;
  /** @type {[string, (model: Model) => Child][]} */
  const columns = [
    ["Model", (it) => [html("b", {}, it.model), !it.complete && html("span", { class: "tag bad" }, "incomplete")]],
    ["Resolved", (it) => interval(it.resolved)],
    ["Without flagged", (it) => percent(it.resolved_unflagged.mean, 1)],
    ["Passed", (it) => percent(it.passed.mean, 1)],
    [`pass@${k}`, (it) => k > 1 && it.pass_at[k] && percent(it.pass_at[k].mean, 1)],
    ["Started", (it) => it.started && percent(it.started.mean, 1)],
    ["Tasks × runs", (it) => `${it.tasks} × ${it.runs}`],
    ["Turns", (it) => amount(it, "turns")?.toFixed(0)],
    ["Tokens out", (it) => amount(it, "output_tokens")?.toFixed(0)],
    ["Cost", (it) => amount(it, "cost_usd")?.toLocaleString("en", { style: "currency", currency: "USD" })],
  ];
  const used = columns.filter(([, cell]) => models.some(cell));
  const pairs = comparisons.map(({ models: names, tasks, difference: { mean, low, high }, p_value }) => [
    names.join(" against "),
    tasks,
    `${points(mean)} (${points(low)} to ${points(high)})`,
    p_value < 0.001 ? "< 0.001" : p_value.toFixed(3),
  ]);
  return html(
    "section",
    { id: "leaderboard" },
    html("h2", {}, "Leaderboard"),
    html(
      "div",
      { class: "card" },
      grid(
        used.map(([name]) => name),
        models.map((model) => used.map(([, cell]) => cell(model) || "–")),
      ),
      note("Means over the tasks that rejected.txt leaves. The band is a 95% interval, clustered by source."),
      folded("Resolved by kind, language, difficulty and source", groups(models)),
      folded("Why attempts failed", failures(models)),
      pairs.length > 0 && folded("Paired comparisons", grid(["Models", "Tasks", "Difference in points", "p"], pairs)),
    ),
  );
}

/** @type {(title: string, content: Child) => HTMLElement} */
const folded = (title, content) => html("details", {}, html("summary", {}, title), content);

/** @type {(share: number) => string} */
const points = (share) => `${share > 0 ? "+" : ""}${(100 * share).toFixed(1)}`;

/** @param {Estimate} estimate */
function interval({ mean, low, high }) {
  const band = html("span", { style: `left:${100 * low}%;width:${100 * (high - low)}%` });
  const range = html("small", {}, `${(100 * low).toFixed(0)} to ${(100 * high).toFixed(0)}`);
  const drawn = html("span", { class: "range" }, band, html("i", { style: `left:${100 * mean}%` }));
  return html("span", { class: "estimate" }, html("b", {}, percent(mean, 1)), drawn, range);
}

/** @param {Model[]} models */
function groups(models) {
  const rows = ["kind", "language", "difficulty", "source"].flatMap((by) => {
    const names = [...new Set(models.flatMap((it) => Object.keys(it.by[by])))].slice(0, MOST_GROUPS);
    const cell = (/** @type {Figures | undefined} */ it) =>
      it ? [percent(it.resolved.mean), html("small", {}, ` of ${count(it.tasks, "task")}`)] : "–";
    return names.map((name) => [by, brief(name), ...models.map((it) => cell(it.by[by][name]))]);
  });
  return grid(["By", "Group", ...models.map((it) => it.model)], rows);
}

/** @param {Model[]} models */
function failures(models) {
  const causes = [...new Set(models.flatMap((it) => Object.keys(it.causes)))];
  const rows = [
    ...causes.map((cause) => [spaced(cause), ...models.map((it) => it.causes[cause] ?? 0)]),
    ["no prediction", ...models.map((it) => it.outcomes.missing)],
    ["the machine failed", ...models.map((it) => it.outcomes.error)],
    ["flagged by the audit", ...models.map((it) => it.flagged)],
  ];
  return grid(["Attempts", ...models.map((it) => it.model)], rows);
}
