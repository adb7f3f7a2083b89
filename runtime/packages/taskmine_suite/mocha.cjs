// A reporter for Mocha: one line of JSON for each test.
const { writeFileSync } = require("node:fs");

const { stringify } = JSON;

module.exports = function report(runner) {
  const results = new Map();
  const titles = (node) => (node?.title ? [...titles(node.parent), node.title] : []);
  runner.suite.bail(false);
  runner.on("pass", (test) => results.has(test) || results.set(test, ""));
  runner.on("fail", (test, error) => results.set(test, String(error) || "failed"));
  runner.on("end", () => {
    const lines = [...results].map(([test, failure]) => `${stringify([test.file, titles(test), failure])}\n`);
    writeFileSync(process.env.TASKMINE_REPORT, `${lines.join("")}"end"\n`);
    process.exit(0);
  });
};
