// The view of one task.

import { brief, count, data, filled, html, note, percent, titled } from "./dom.js";
import { PANELS } from "./panels.js";
import { mark, rejected, toggle } from "./review.js";
import { chosen } from "./table.js";

const TABS = Object.keys(PANELS);

/** It stays from task to task, so that one aspect can be reviewed across the set. */
let openTab = 0;
let refreshMark = () => {};
document.addEventListener("review", () => refreshMark());

/** @param {Row} task */
export async function taskView(task) {
  const detail = await unpacked(task);
  const panel = html("div", { class: "card", role: "tabpanel", id: "panel" });
  /** @param {number} number */
  const show = (number) => {
    openTab = number;
    for (const [at, tab] of tabs.entries())
      Object.assign(tab, { ariaSelected: `${at === number}`, tabIndex: at === number ? 0 : -1 });
    filled(panel, { "aria-label": TABS[number] }, [PANELS[TABS[number]](detail)]);
  };
  const tabs = TABS.map((name, at) =>
    html("button", { role: "tab", "aria-controls": "panel", onclick: () => show(at) }, name),
  );
  const strip = html("div", { role: "tablist" }, tabs);
  strip.addEventListener("keydown", ({ key }) => {
    const step = { ArrowRight: 1, ArrowLeft: TABS.length - 1 }[key];
    if (step) pickTab((openTab + step) % TABS.length);
  });
  show(openTab);
  const facts = [
    brief(task.source),
    detail.source.license,
    task.language,
    `${count(task.lines, "line")} in ${count(task.files, "file")}`,
    task.written && `written ${task.written}`,
    task.pass_rate !== null && `pass rate ${percent(task.pass_rate)}`,
  ];
  const tags = [task.kind, task.difficulty].map((it) => html("span", { class: "tag" }, it));
  return [
    steering(task),
    html("h2", { tabindex: -1 }, titled(task.title)),
    note(tags, " ", html("code", {}, task.id), html("br"), facts.filter(Boolean).join(" · ")),
    strip,
    panel,
  ];
}

/** @param {number} number */
export function pickTab(number) {
  const tab = document.querySelectorAll("[role=tab]")[number];
  if (tab instanceof HTMLElement) {
    tab.click();
    tab.focus();
  }
}

/** @param {Row} task */
function steering(task) {
  const at = chosen.indexOf(task);
  /** @type {(other: Row | undefined, text: string) => HTMLElement} */
  const link = (other, text) => html("a", { class: "button", href: other && `#${other.id}` }, text);
  const button = html("button", { id: "reject", onclick: () => toggle(task.id) });
  const why = html("input", {
    id: "why",
    placeholder: "Why?",
    "aria-label": "Why it is rejected",
    value: rejected.get(task.id),
  });
  why.addEventListener("input", () => mark(task.id, why.value.trim()));
  refreshMark = () => {
    const isRejected = rejected.has(task.id);
    Object.assign(button, { textContent: isRejected ? "Rejected" : "Reject", ariaPressed: `${isRejected}` });
    Object.assign(why, { hidden: !isRejected }, !isRejected && { value: "" });
  };
  refreshMark();
  return html(
    "nav",
    { class: "controls" },
    html("a", { class: "button", href: "#" }, "← All tasks"),
    at >= 0 && [
      link(chosen[at - 1], "Previous"),
      link(chosen[at + 1], "Next"),
      html("small", {}, `${at + 1} of ${chosen.length}`),
    ],
    html("span", { class: "gap" }),
    button,
    why,
  );
}

/** @param {Row} task */
async function unpacked(task) {
  const text = await (task.shelf === null ? fromPage(task) : fromShelf(task));
  const bytes = Uint8Array.from(atob(text ?? ""), (it) => it.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return /** @type {Promise<Detail>} */ (new Response(stream).json());
}

/** @param {Row} task */
async function fromPage({ id }) {
  if (document.readyState === "loading")
    await new Promise((done) => document.addEventListener("DOMContentLoaded", done));
  return document.getElementById(`of-${id}`)?.textContent;
}

/** @param {Row} task */
async function fromShelf({ id, shelf }) {
  /** @type {HTMLScriptElement & { details?: Record<string, string> }} */
  const script = html("script", { src: `./${encodeURIComponent(data.shelves)}/${shelf}.js` });
  await new Promise((onload, onerror) => document.head.append(Object.assign(script, { onload, onerror })));
  script.remove();
  return script.details?.[id];
}
