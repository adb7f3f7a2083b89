// Loaded before a file of tape's: one line of JSON for each test that ended with an assertion made.
const { writeFileSync } = require("node:fs");
const tape = require(require.resolve("tape", { paths: [process.cwd()] }));

const { stringify } = JSON;
const tests = new Map();
const { run } = tape.Test.prototype;

// An exception would otherwise end the process, and so fail all tests after this one.
tape.Test.prototype.run = function () {
  try {
    run.call(this);
  } catch (error) {
    this.fail(String(error));
    if (!this.ended) this.end();
  }
};

tape.createStream({ objectMode: true }).on("data", (row) => {
  const own = tests.get(row.type === "test" ? row.parent : row.test);
  if (row.type === "test") tests.set(row.id, { titles: [...(own?.titles ?? []), row.name], failure: "", checks: 0 });
  else if (row.type === "end" && own) own.hasEnded = true;
  else if (row.type === "assert" && own && !row.skip) {
    own.checks += 1;
    if (!row.ok) own.failure ||= `AssertionError: ${row.name}`;
  }
});

// Before the listener of tape's own, which ends the process.
process.prependListener("exit", () => {
  const judged = [...tests.values()].filter((it) => it.checks > 0);
  const lines = judged.map((it) => `${stringify(["", it.titles, it.failure || (it.hasEnded ? "" : "did not end")])}\n`);
  writeFileSync(process.env.TASKMINE_REPORT, `${lines.join("")}"end"\n`);
});
