// What the reader has chosen. It is kept in the address's query, so that a reload, a link or a new tab keeps it.

let query = new URLSearchParams(location.search);

/** @type {(name: string) => string} */
export const recall = (name) => query.get(name) ?? "";

/** An empty value is left out. @param {Record<string, string>} values */
export function keep(values) {
  const before = query.toString();
  for (const [name, value] of Object.entries(values)) {
    if (value) query.set(name, value);
    else query.delete(name);
  }
  if (query.toString() === before) return;
  const address = new URL(location.href);
  address.search = query.toString();
  try {
    history.replaceState(null, "", address);
  } catch {
    // A browser may refuse many changes in a row. The choice then lasts as long as the page.
  }
}

/** Calls `follow` when the browser's history leads to another query. @param {() => void} follow */
export function onTravel(follow) {
  addEventListener("popstate", () => {
    const found = new URLSearchParams(location.search);
    if (found.toString() === query.toString()) return;
    query = found;
    follow();
  });
}
