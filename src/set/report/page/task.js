// The view of one task.

import { keep, recall } from "./address.js";
import { chosen } from "./choice.js";
import { brief, count, data, filled, html, note, percent, titled } from "./dom.js";
import { markOf } from "./marks.js";
import { PANELS } from "./panels.js";
import { reasonField, toggle } from "./review.js";

const TABS = Object.keys(PANELS);
const UNREADABLE = `This task cannot be read; keep any folder ${data.shelves} beside the page, or write the report again.`;

/** It stays from task to task, so that one aspect can be reviewed across the set. */
let openTab = Math.max(0, TABS.indexOf(recall("tab")));
let refreshMark = () => {};
document.addEventListener("review", () => refreshMark());

/** All but the details is there at once, so that the next key already means this task. @param {Row} task */
export function taskView(task) {
  /** @type {Detail | undefined} */
  let detail;
  const license = html("span");
  const panel = html("div", { class: "card", role: "tabpanel", id: "panel" });
  /** @param {number} number */
  const show = (number) => {
    openTab = number;
    keep({ tab: number ? TABS[number] : "" });
    for (const [at, tab] of tabs.entries())
      Object.assign(tab, { ariaSelected: `${at === number}`, tabIndex: at === number ? 0 : -1 });
    if (detail) filled(panel, { "aria-label": TABS[number] }, [PANELS[TABS[number]](detail)]);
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
  const arrive = (/** @type {Detail} */ found) => {
    detail = found;
    license.textContent = ` · ${found.source.license}`;
    show(openTab);
  };
  unpacked(task).then(arrive, () => filled(panel, {}, [note(UNREADABLE)]));
  const facts = [
    brief(task.source),
    task.language,
    `${count(task.lines, "line")} in ${count(task.files, "file")}`,
    task.written && `written ${task.written}`,
    task.pass_rate !== null && `pass rate ${percent(task.pass_rate)}`,
  ];
  const tags = [task.kind, task.difficulty].map((it) => html("span", { class: "tag" }, it));
  return [
    steering(task),
    html("h2", { tabindex: -1 }, titled(task.title)),
    note(tags, " ", html("code", {}, task.id), html("br"), facts.filter(Boolean).join(" · "), license),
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
  refreshMark = () => {
    const { isRejected } = markOf(task.id);
    Object.assign(button, { textContent: isRejected ? "Rejected" : "Reject", ariaPressed: `${isRejected}` });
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
    reasonField(task.id),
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
