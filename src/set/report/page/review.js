// The controls with which a reviewer rejects tasks, and saves the list of them.

import { count, data, filled, html, note } from "./dom.js";
import { catchUp, hasUnsaved, mark, markOf, rejectedIds } from "./marks.js";

document.addEventListener("review", () => document.querySelectorAll("input.why").forEach(showReason));

/** What is typed after a rejection is its reason, and no command. @param {string} id */
export function toggle(id) {
  const isRejected = !markOf(id).isRejected;
  mark(id, { isRejected });
  const field = document.querySelector(`main > :not([hidden]) .why[name="${id}"]`);
  if (!isRejected || !(field instanceof HTMLInputElement)) return;
  field.focus();
  field.setSelectionRange(field.value.length, field.value.length);
}

/** It shows only while the task is rejected. @param {string} id */
export function reasonField(id) {
  const label = `Why ${id} is rejected`;
  const field = html("input", { class: "why", name: id, placeholder: "Why? Enter ends it", "aria-label": label });
  field.addEventListener("input", () => mark(id, { note: field.value.trim() }));
  showReason(field);
  return field;
}

export function saveButton() {
  const button = html("button", { id: "save", onclick: save, title: "Put the file into the set's folder" });
  const label = () => {
    button.textContent = `Save rejected.txt (${rejectedIds().length})`;
    button.classList.toggle("primary", hasUnsaved());
  };
  document.addEventListener("review", label);
  label();
  return button;
}

/** The marks of tasks that have no row. */
export function strays() {
  const shown = new Set(data.tasks.map((task) => task.id));
  const section = html("section", { id: "strays" });
  /** @param {string} id */
  const line = (id) => {
    const remove = html("button", { onclick: () => mark(id, { isRejected: false }) }, "Remove the mark");
    return html("div", { class: "controls" }, remove, html("code", {}, id), html("small", {}, markOf(id).note));
  };
  const draw = () => {
    const ids = rejectedIds().filter((id) => !shown.has(id));
    section.hidden = ids.length === 0;
    filled(section, {}, [
      html("h2", {}, `${count(ids.length, "rejected task")} without a row`),
      note("Such a task has left the set, or cannot be read. It stays in rejected.txt until you remove its mark."),
      ids.map(line),
    ]);
  };
  document.addEventListener("review", draw);
  draw();
  return section;
}

/** @param {Element} field */
function showReason(field) {
  if (!(field instanceof HTMLInputElement)) return;
  const { isRejected, note } = markOf(field.name);
  field.hidden = !isRejected;
  // A space that has just been typed stays.
  if (field.value.trim() !== note) field.value = note;
}

function save() {
  catchUp();
  const lines = rejectedIds().map((id) => {
    const reason = markOf(id).note.replace(/\s+/g, " ");
    return reason ? `${id}  # ${reason}\n` : `${id}\n`;
  });
  const head = "# Beside the set's tasks folder, this file keeps these tasks out of list, score and export.\n";
  const href = URL.createObjectURL(new Blob([head, ...lines], { type: "text/plain" }));
  html("a", { href, download: "rejected.txt" }).click();
}
