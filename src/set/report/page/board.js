// The leaderboard.

import { linkToTasks } from "./choice.js";
import { brief, count, data, grid, html, note, percent, spaced } from "./dom.js";

const MOST_GROUPS = 200;

export function leaderboard() {
  const { models, comparisons, shared_tasks, cutoff } = data.board;
  if (models.length === 0) return null;
  const rivals = models.filter((it) => !it.control && it.resolved);
  const isUneven = rivals.some((it) => it.tasks > shared_tasks);
  const used = boardColumns(rivals, isUneven).filter(([, cell]) => models.some(cell));
  const order =
    shared_tasks > 0
      ? `The models tried different tasks. They are ranked on the ${count(shared_tasks, "task")} that all of them have.`
      : "The models have no task in common, so they are not ranked.";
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
      isUneven && note(order),
      note("Means over the tasks that rejected.txt leaves. The band is a 95% interval, clustered by source."),
      cutoff && byAge(cutoff),
      folded("Resolved by kind, language, difficulty and source", groups(models)),
      folded("Why attempts failed", failures(models)),
      comparisons.length > 0 && folded("Paired comparisons, and the tasks on which models differ", pairs(comparisons)),
    ),
  );
}

/**
 * @param {Model[]} rivals the models that have a rate, without the controls
 * @param {boolean} isUneven whether some of them have tasks that others lack
 * @returns {[title: string, cell: (model: Model) => Child][]}
 */
function boardColumns(rivals, isUneven) {
  const k = Math.min(...(rivals.length > 0 ? rivals : data.board.models).map((it) => it.runs));
  const amount = (/** @type {Model} */ it, /** @type {string} */ name) => it.usage[name]?.mean;
  const shared = (/** @type {Model} */ it) => (it.control ? null : it.resolved_shared);
  /** Equal rates share a rank. @param {Estimate | null} own */
  const rank = (own) => own && 1 + rivals.filter((it) => (shared(it)?.mean ?? 0) > own.mean + 1e-9).length;
  return [
    ["Rank", (it) => rivals.length > 1 && rank(shared(it))],
    ["Model", (it) => [html("b", {}, it.model), caveats(it)]],
    [`On ${count(data.board.shared_tasks, "shared task")}`, (it) => isUneven && interval(shared(it))],
    ["Resolved", (it) => openRange(it, 1) ?? interval(it.resolved)],
    ["Without flagged", (it) => it.flagged > 0 && percent(it.resolved_unflagged?.mean, 1)],
    ["Passed", (it) => percent(it.passed?.mean, 1)],
    [`pass@${k}`, (it) => k > 1 && it.pass_at[k] && percent(it.pass_at[k].mean, 1)],
    ["Started", (it) => it.started && percent(it.started.mean, 1)],
    ["Tasks × runs", (it) => `${it.tasks} × ${it.runs}`],
    ["Turns", (it) => amount(it, "turns")?.toFixed(0)],
    ["Tokens out", (it) => amount(it, "output_tokens")?.toFixed(0)],
    ["Cost", (it) => amount(it, "cost_usd")?.toLocaleString("en", { style: "currency", currency: "USD" })],
  ];
}

/** @param {Model} model */
function caveats({ control, complete, outcomes: { missing } }) {
  return [
    control && html("span", { class: "tag", title: "It checks the set, and is not ranked" }, "control"),
    !complete && html("span", { class: "tag bad", title: "The machine failed at some attempts" }, "incomplete"),
    missing > 0 && html("span", { class: "tag cut", title: "These count as unresolved" }, `${missing} missing`),
  ];
}

/** One figure would hide how much the errors leave open. @type {(figures: Figures, digits: number) => string | null} */
const openRange = ({ resolved_between: ends }, digits) =>
  ends && `between ${percent(ends[0], digits)} and ${percent(ends[1], digits)}`;

/** @param {Comparison[]} comparisons */
function pairs(comparisons) {
  /** @type {(resolves: string, fails: string, tasks: number) => Child} */
  const link = (resolves, fails, tasks) =>
    tasks && linkToTasks({ resolves, fails, mark: "kept" }, count(tasks, "task"));
  const rows = comparisons.map(({ models: [one, other], tasks, difference, p_value, better, worse }) => [
    `${one} against ${other}`,
    tasks,
    pointsWithRange(difference),
    p_value < 0.001 ? "< 0.001" : p_value.toFixed(3),
    link(one, other, better),
    link(other, one, worse),
  ]);
  return grid(["Models", "Tasks", "Difference in points", "p", "Better on", "Worse on"], rows);
}

/** @param {Cutoff} cutoff */
function byAge({ day, undated, models }) {
  /** @type {(side: Side) => Child} */
  const cell = ({ resolved, tasks, median_lines }) =>
    resolved
      ? [interval(resolved), html("small", {}, ` of ${count(tasks, "task")}, median ${median_lines} lines`)]
      : "–";
  const rows = models.map(({ model, before, after, difference }) => [
    model,
    cell(before),
    cell(after),
    difference ? pointsWithRange(difference) : "–",
  ]);
  return [
    html("h3", {}, "Resolved by the age of the code"),
    grid(["Model", `Written up to ${day}`, "Written after it", "Lead of old code in points"], rows),
    undated > 0 && note(`Left out: ${count(undated, "task")} whose source had no history.`),
  ];
}

/** @type {(estimate: Estimate) => string} */
const pointsWithRange = ({ mean, low, high }) => `${points(mean)} (${points(low)} to ${points(high)})`;

/** @type {(title: string, content: Child) => HTMLElement} */
const folded = (title, content) => html("details", {}, html("summary", {}, title), content);

/** @type {(share: number) => string} */
const points = (share) => `${share > 0 ? "+" : ""}${(100 * share).toFixed(1)}`;

/** @param {Estimate | null} estimate */
function interval(estimate) {
  if (!estimate) return null;
  const { mean, low, high } = estimate;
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
      it ? [openRange(it, 0) ?? percent(it.resolved?.mean), html("small", {}, ` of ${count(it.tasks, "task")}`)] : "–";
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
    ["not counted, as the agent had the answer", ...models.map((it) => it.outcomes.excluded ?? 0)],
    ["flagged by the audit", ...models.map((it) => it.flagged)],
  ];
  return grid(["Attempts", ...models.map((it) => it.model)], rows);
}
