// Puts the page together, and follows the address and the keys.

import { leaderboard } from "./board.js";
import { chosen, search } from "./choice.js";
import { count, data, filled, html, note } from "./dom.js";
import { overview } from "./overview.js";
import { saveButton, strays, toggle } from "./review.js";
import { sourceTable } from "./sources.js";
import { focusedRow, focusRow, taskTable } from "./table.js";
import { pickTab, taskView } from "./task.js";

const KEYS = { "/": "search", "j k": "next, previous", Enter: "open", x: "reject", "1–6": "tabs", Esc: "back" };

const byId = new Map(data.tasks.map((task) => [`#${task.id}`, task]));
const whole = html("div", { id: "whole" }, overview(), sourceTable(), leaderboard(), taskTable(), strays());
const single = html("article", { id: "task", hidden: true });
/** @type {Row | undefined} */
let lastOpened;

function route() {
  const task = byId.get(location.hash);
  if (task === lastOpened) return;
  if (task) filled(single, { "data-task": task.id }, [taskView(task)]);
  [whole.hidden, single.hidden] = [!!task, !task];
  if (task) {
    single.querySelector("h2")?.focus();
    scrollTo(0, 0);
  } else focusRow(lastOpened);
  lastOpened = task;
}

function leaveReason() {
  if (lastOpened) single.querySelector("h2")?.focus();
  else focusRow(focusedRow());
}

/** @param {KeyboardEvent} event */
function press(event) {
  const { key, target } = event;
  const isTyping = target instanceof HTMLElement && target.matches("select, input:not([type=checkbox])");
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (isTyping) {
    if (key === "Enter" && target === search) focusRow(chosen[0]);
    else if ((key === "Enter" || key === "Escape") && target.matches(".why")) leaveReason();
    else if (key === "Escape") target.blur();
    else return;
  } else if (!command(key)) return;
  event.preventDefault();
}

/** Gives whether the key means something. @param {string} key */
function command(key) {
  // A key can overtake the event of the address's last change.
  route();
  const opened = byId.get(location.hash);
  const current = opened ?? focusedRow();
  const step = { j: 1, k: -1 }[key];
  if (step) {
    const next = chosen[current ? chosen.indexOf(current) + step : 0];
    if (!opened) focusRow(next);
    else if (next) location.hash = next.id;
  } else if (key === "x" && current) toggle(current.id);
  else if (key === "/" && !opened) search.focus();
  else if (key === "Escape" && opened) location.hash = "";
  else if (/^[1-6]$/.test(key) && opened) pickTab(Number(key) - 1);
  else return false;
  return true;
}

function start() {
  const kinds = [...new Set(data.tasks.map((it) => it.kind))].sort();
  const shares = kinds.map(
    (kind) => `${data.tasks.filter((it) => it.kind === kind).length.toLocaleString("en")} ${kind}`,
  );
  const total = `${count(data.tasks.length, "task")} from ${count(new Set(data.tasks.map((it) => it.source)).size, "source")}`;
  const damaged = data.damaged > 0 && html("span", { class: "tag bad" }, `${data.damaged} more cannot be read`);
  const title = html(
    "div",
    {},
    html("h1", {}, html("a", { href: "#" }, data.name)),
    note([total, ...shares].join(" · "), damaged),
  );
  const keys = Object.entries(KEYS).map(([key, meaning]) => html("span", {}, html("kbd", {}, key), ` ${meaning}`));
  const warning = note("Made by taskmine. This page holds the solutions and the hidden tests, so keep it from agents.");
  document.title = `${data.name} · taskmine`;
  document.body.prepend(
    html("header", {}, title, saveButton()),
    html("main", {}, whole, single),
    html("footer", {}, html("p", { class: "keys" }, keys), warning),
  );
  addEventListener("hashchange", route);
  addEventListener("keydown", press);
  route();
}

start();
