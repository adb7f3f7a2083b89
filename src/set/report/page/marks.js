// The reviewer's marks. The browser keeps those that the set's rejected.txt does not hold yet, for all of its tabs.

import { data } from "./dom.js";

// Each task has an entry of its own, so that no tab writes over what another has marked.
const PREFIX = `taskmine:${location.pathname}#`;
const listed = new Map(Object.entries(data.rejected));

/** A mark that was taken back keeps its note. @type {Map<string, Mark>} */
const marks = new Map();

/** @type {(id: string) => Mark} */
const asListed = (id) => ({ isRejected: listed.has(id), note: listed.get(id) ?? "" });

/** @type {(id: string) => Mark} */
export const markOf = (id) => marks.get(id) ?? asListed(id);

/** @type {() => string[]} */
export const rejectedIds = () =>
  [...new Set([...listed.keys(), ...marks.keys()])].filter((id) => markOf(id).isRejected).sort();

/** Whether the marks differ from the set's rejected.txt. */
export const hasUnsaved = () =>
  [...marks].some(([id, { isRejected, note }]) => listed.get(id) !== (isRejected ? note : undefined));

/** @type {(id: string, change: Partial<Mark>) => void} */
export const mark = (id, change) => {
  const changed = { ...markOf(id), ...change };
  marks.set(id, changed);
  withStorage(() => localStorage.setItem(PREFIX + id, JSON.stringify(changed)));
  document.dispatchEvent(new Event("review"));
};

/** Takes in what other tabs have marked. */
export function catchUp() {
  withStorage(() => {
    for (const [key, text] of Object.entries(localStorage)) {
      if (key.startsWith(PREFIX)) marks.set(key.slice(PREFIX.length), JSON.parse(text));
    }
  });
  document.dispatchEvent(new Event("review"));
}

/** @param {() => void} use */
function withStorage(use) {
  try {
    use();
  } catch {
    // Without storage, the marks last as long as the page.
  }
}

/** Pages of format 1 kept all marks in one entry. */
function splitSingleEntry() {
  const key = PREFIX.slice(0, -1);
  for (const [id, note] of JSON.parse(localStorage.getItem(key) ?? "[]")) {
    mark(id, note === null ? { isRejected: false } : { isRejected: true, note });
  }
  localStorage.removeItem(key);
}

/** What the file holds is the file's from now on, so that an edit of it shows in the next report. */
function forgetListed() {
  for (const [id, { isRejected, note }] of marks) {
    const inFile = asListed(id);
    if (isRejected === inFile.isRejected && note === inFile.note) localStorage.removeItem(PREFIX + id);
  }
}

withStorage(splitSingleEntry);
catchUp();
withStorage(forgetListed);
addEventListener("storage", catchUp);
// A tab that the browser has put to sleep gets no events.
document.addEventListener("visibilitychange", catchUp);
