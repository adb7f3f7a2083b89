// Writes a function's number to the trace once for each test. Any other word names the test that starts.
const fs = process.getBuiltinModule("fs");
const file = process.env.TASKMINE_TRACE && `${process.env.TASKMINE_TRACE}${process.pid}-${process.hrtime.bigint()}`;
const append = fs.appendFileSync;
const seen = new Set();

// biome-ignore lint/correctness/noUnusedVariables: the runner adds the line that returns it
function mark(word) {
  if (!file || seen.has(word)) return;
  if (word.startsWith("t")) seen.clear();
  seen.add(word);
  append(file, `${word} `);
}
