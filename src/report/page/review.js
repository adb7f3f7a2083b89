// The reviewer's marks. The browser keeps those that the set's rejected.txt does not hold yet.

import { data, html } from "./dom.js";

const storageKey = `taskmine:${location.pathname}`;
const listed = new Map(Object.entries(data.rejected));

/** Each rejected task's note. */
export const rejected = new Map(listed);

try {
  for (const [id, text] of JSON.parse(localStorage.getItem(storageKey) ?? "[]")) {
    if (text === null) rejected.delete(id);
    else rejected.set(id, text);
  }
  remember();
} catch {
  // Without storage, the marks last as long as the page.
}

/** @type {(id: string, text: string | null) => void} */
export const mark = (id, text) => {
  if (text === null) rejected.delete(id);
  else rejected.set(id, text);
  document.dispatchEvent(new Event("review"));
  try {
    remember();
  } catch {
    // As above.
  }
};

/** @type {(id: string) => void} */
export const toggle = (id) => mark(id, rejected.has(id) ? null : "");

export function saveButton() {
  const button = html("button", { id: "save", onclick: save, title: "Put the file into the set's folder" });
  const label = () => {
    button.textContent = `Save rejected.txt (${rejected.size})`;
    button.classList.toggle("primary", unsaved().length > 0);
  };
  document.addEventListener("review", label);
  label();
  return button;
}

function unsaved() {
  const ids = [...new Set([...listed.keys(), ...rejected.keys()])];
  return ids.filter((id) => listed.get(id) !== rejected.get(id)).map((id) => [id, rejected.get(id) ?? null]);
}

function remember() {
  localStorage.setItem(storageKey, JSON.stringify(unsaved()));
}

function save() {
  const lines = [...rejected]
    .sort()
    .map(([id, text]) => (text ? `${id}  # ${text.replace(/\s+/g, " ")}\n` : `${id}\n`));
  const head = "# Beside the set's tasks folder, this file keeps these tasks out of list, score and export.\n";
  const href = URL.createObjectURL(new Blob([head, ...lines], { type: "text/plain" }));
  html("a", { href, download: "rejected.txt" }).click();
}
