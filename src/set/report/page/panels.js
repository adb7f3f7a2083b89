// What each tab of a task shows.

import { bar, count, grid, html, note, percent, spaced } from "./dom.js";
import { drawing } from "./graph.js";

const GATES = {
  solution: "The reference solution passes every graded test.",
  empty: "The untouched workspace fails each fail-to-pass test, and passes the guards.",
  stable: "Both results repeat under other circumstances.",
  sealed: "Nothing that the agent can read holds the removed code.",
  fair: "All that is graded is shown by something that the agent can read and run.",
  strong: "The tests notice small faults in the solution.",
  honest: "No stub passes more than half of the tests, and no cheat passes the hidden checks.",
};

/** @type {Record<string, (detail: Detail) => Child>} */
export const PANELS = {
  Statement: statementPanel,
  Solution: solutionPanel,
  "Call graph": (it) => (it.graph.nodes.length ? drawing(it) : note("This task has no graph.json.")),
  Tests: testsPanel,
  Gates: gatesPanel,
  Attempts: attemptsPanel,
};

/** @param {Detail} detail */
function statementPanel({ statement }) {
  // `markdown.rs` has turned all markup of the statement's own into text.
  return Object.assign(html("div", { class: "statement" }), { innerHTML: statement });
}

/** @param {Detail} detail */
function solutionPanel({ diff, diff_lines, gates }) {
  /** @type {{name: string, lines: HTMLElement[]}[]} */
  const files = [];
  /** @type {Map<string, string[]>} */
  const survivors = new Map();
  for (const survivor of gates.strong?.survivors ?? []) {
    const [, place, kind] = survivor.match(/^(.*:\d+) (.*)$/) ?? [];
    survivors.set(place, [...(survivors.get(place) ?? []), kind]);
  }
  let number = 0;
  diff.forEach((line, at) => {
    const file = files.at(-1);
    if (line.startsWith("--- ") && diff[at + 1]?.startsWith("+++ ") && diff[at + 2]?.startsWith("@@")) {
      const path = diff[at + 1].includes("/dev/null") ? line : diff[at + 1];
      files.push({ name: path.replace(/^... "?[ab]\/|"?\t?$/g, ""), lines: [] });
      number = -1;
    } else if (line.startsWith("@@")) {
      number = Number(line.match(/\+(\d+)/)?.[1]);
      file?.lines.push(html("div", { class: "hunk" }, line));
    } else if (file && number >= 0 && /^[-+ ]/.test(line)) {
      const place = line[0] === "-" ? "" : number++;
      const kinds = survivors.get(`${file.name}:${place}`);
      const tag = kinds && html("span", { class: "tag cut" }, `survived: ${kinds.join(", ")}`);
      file.lines.push(html("div", { class: { "+": "added", "-": "removed" }[line[0]], "data-line": place }, line, tag));
    }
  });
  return [
    files.map(({ name, lines }) =>
      html(
        "details",
        { open: true },
        html("summary", {}, html("code", {}, name)),
        html("div", { class: "diff", tabindex: 0 }, html("div", {}, lines)),
      ),
    ),
    diff_lines > diff.length && note(`solution/solution.patch has ${count(diff_lines - diff.length, "more line")}.`),
  ];
}

/** @param {Detail} detail */
function testsPanel({ tests, guards, counts }) {
  const own = tests.filter((it) => it.is_own).length;
  const shown = tests.map(testEntry);
  const isMixed = own > 0 && own < tests.length;
  const moreGuards = counts.pass_to_pass - guards.length;
  return [
    html("h3", {}, `${count(counts.fail_to_pass, "test")} must start to pass`),
    counts.checks > 0 && note(`${count(counts.checks, "check")} among them were made from the project's tests.`),
    isMixed && html("h4", {}, "Tests that name a part of the feature"),
    shown.slice(0, own),
    isMixed && html("h4", {}, "Tests that reach it through other code"),
    shown.slice(own),
    html("h3", {}, `${count(counts.pass_to_pass, "guard")} must still pass`),
    guards.length > 0 && html("pre", { tabindex: 0 }, guards.join("\n")),
    moreGuards > 0 && note(`evidence.json has ${moreGuards.toLocaleString("en")} more.`),
  ];
}

/** @type {(test: Test, at: number) => HTMLElement} */
const testEntry = ({ name, cases, code, is_left_out }, at) => {
  const title = [html("code", {}, name), cases > 1 && html("span", { class: "tag" }, count(cases, "case"))];
  if (code) return html("details", { open: at < 5 }, html("summary", {}, title), html("pre", { tabindex: 0 }, code));
  const why = is_left_out ? "no room for its code" : "no function of its own";
  return html("p", { class: "plain" }, title, html("small", {}, ` ${why}; see the task's tests folder`));
};

/** @param {Detail} detail */
function gatesPanel({ gates, counts }) {
  return Object.entries(GATES).map(([name, meaning]) => {
    const gate = gates[name];
    const [tone, state] = gate?.passed ? ["good", "holds"] : ["bad", gate ? "fails" : "not run"];
    const title = html("h3", {}, name, html("span", { class: `tag ${tone}` }, state));
    const facts = gate && findings(gate).map((it) => it && html("div", {}, it));
    const stubs = gate?.stubs && stubTable(gate.stubs, counts.fail_to_pass);
    return html("section", { class: "gate" }, title, html("div", {}, note(meaning), facts, stubs));
  });
}

/** @type {(gate: Gate) => Child[]} */
const findings = ({ reason, searched, interfaces, documented, texts, killed = 0, mutants, floor, ...rest }) => [
  reason,
  searched && `Searched: ${searched.join(", ")}.`,
  interfaces !== undefined && `${count(interfaces, "interface")}, ${documented} with a docstring.`,
  texts !== undefined && `The statement has all ${count(texts, "text")} that the scenarios expect.`,
  mutants !== undefined && [
    bar(killed / (mutants || 1)),
    `${killed} of ${mutants} mutants killed; the floor is ${percent(floor)}.`,
  ],
  rest.killed_outside !== undefined && `${rest.killed_outside} of them fall to checks that are judged outside.`,
  rest.examples !== undefined &&
    `${count(rest.examples, "example")} for ${count(rest.hidden_checks ?? 0, "hidden check")}.`,
  rest.lines !== undefined && `The tests run ${rest.lines_covered} of ${count(rest.lines, "line")}.`,
  !!rest.survivors?.length && [
    "These survived, and are marked in the solution:",
    html("pre", {}, rest.survivors.join("\n")),
  ],
  !!rest.free_tests && `${count(rest.free_tests, "test")} can be passed without the work, and so earn no reward.`,
];

/**
 * In tasks of format 1, a stub was stopped once it had failed more than half of the tests.
 * @param {Record<string, Tally>} stubs
 * @param {number} total
 */
function stubTable(stubs, total) {
  const unrun = (/** @type {Tally} */ it) => total - it.passed - it.failed;
  const isCutShort = Object.values(stubs).some((it) => unrun(it) > 0);
  const header = ["Stub", "Passed", "Failed", ...(isCutShort ? ["Not run"] : []), "Tests"];
  const rows = Object.entries(stubs).map(([name, it]) => [
    spaced(name),
    it.passed,
    it.failed,
    ...(isCutShort ? [unrun(it)] : []),
    total,
  ]);
  return [grid(header, rows), isCutShort && note("A stub was stopped once it had failed more than half of the tests.")];
}

/** @param {Detail} detail */
function attemptsPanel({ attempts }) {
  const rows = Object.entries(attempts).flatMap(([model, runs]) =>
    runs.map(({ outcome, passed, cause, message, flags }) => [
      model,
      html("span", { class: `tag ${{ resolved: "good", unresolved: "bad" }[outcome] ?? ""}` }, outcome),
      percent(passed),
      spaced(cause ?? ""),
      html(
        "div",
        { class: "message" },
        message,
        flags.map((it) => html("div", {}, html("span", { class: "tag cut" }, spaced(it.kind)), " ", it.evidence)),
      ),
    ]),
  );
  if (rows.length === 0)
    return note("No model has been scored on this task. See ", html("code", {}, "taskmine score"), ".");
  return grid(["Model", "Outcome", "Passed", "Cause", "First failure, and flags"], rows);
}
