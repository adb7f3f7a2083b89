// Runs the programs of checks, and appends what each shows to a file. It knows no expected answer.
const fs = process.getBuiltinModule("fs");
const { types } = process.getBuiltinModule("util");
const MAX_DEPTH = 12;
const MAX_ANSWERS = 200;

// A text that is the same for values which are deeply equal. An object of a class may keep its state in any form.
function text(value, depth = 0) {
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value === "bigint") return `${value}n`;
  if (typeof value === "function") return "[Function]";
  if (value === null || typeof value !== "object") return String(value);
  const inner = (item) => (depth < MAX_DEPTH ? text(item, depth + 1) : "<an object too deep>");
  if (Array.isArray(value) || types.isTypedArray(value)) return `[${Array.from(value, inner).join(", ")}]`;
  if (types.isDate(value)) return `Date(${JSON.stringify(value)})`;
  if (types.isRegExp(value)) return String(value);
  if (types.isMap(value)) return `Map(${Array.from(value, inner).sort().join(", ")})`;
  if (types.isSet(value)) return `Set(${Array.from(value, inner).sort().join(", ")})`;
  // A runner may give each test file an `Object` of its own.
  const prototype = Object.getPrototypeOf(value);
  if (prototype && Object.getPrototypeOf(prototype) && prototype.constructor) return "<an object of a class>";
  const pairs = Object.keys(value).map((key) => `${JSON.stringify(key)}: ${inner(value[key])}`);
  return `{${pairs.sort().join(", ")}}`;
}

function describe(error) {
  const names = [];
  for (let above = Object.getPrototypeOf(Object(error)); above; above = Object.getPrototypeOf(above)) {
    names.push(above.constructor?.name);
  }
  const classes = names.filter((name) => name !== "Object").join(" < ") || "Object";
  return `${classes}: ${String(error?.message ?? error).split("\n")[0]}`;
}

async function observe(program) {
  const answers = [];
  const show = (value) => void (answers.length < MAX_ANSWERS && answers.push(text(value)));
  // A stub's own error is no answer.
  const failed = (error) =>
    answers.push((error?.message === "not implemented" ? "stops early with " : "raises ") + describe(error));
  const showError = (action) => {
    try {
      const result = typeof action === "function" ? action() : action;
      if (types.isPromise(result)) return result.then(() => answers.push("no error"), failed);
      answers.push("no error");
    } catch (error) {
      failed(error);
    }
  };
  try {
    await program(show, showError, () => {});
    await new Promise((resolve) => process.getBuiltinModule("timers").setImmediate(resolve));
  } catch (error) {
    answers.push(`stops early with ${describe(error)}`);
  }
  return answers;
}

// biome-ignore lint/correctness/noUnusedVariables: the runner adds the line that returns it
async function observeAll(programs) {
  const { TASKMINE_ASKED, TASKMINE_ANSWERS, TASKMINE_MARKER } = process.env;
  if (!TASKMINE_ASKED) return;
  globalThis.__mark ||= Function(TASKMINE_MARKER)();
  for (const name of fs.readFileSync(TASKMINE_ASKED, "utf8").split(" ")) {
    if (!programs[name]) continue;
    fs.appendFileSync(TASKMINE_ANSWERS, `${name}\n`);
    globalThis.__mark(`t-check_${name}`);
    const answers = await observe(programs[name]);
    const encoded = answers.map((answer) => ` x${Buffer.from(answer).toString("hex")}`);
    fs.appendFileSync(TASKMINE_ANSWERS, `${name} =${encoded.join("")}\n`);
  }
}
