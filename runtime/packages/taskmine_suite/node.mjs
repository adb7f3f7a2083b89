// A reporter for node:test: one line of JSON for each test.
export default async function* report(events) {
  const titles = [];
  for await (const { type, data } of events) {
    if (type === "test:start") titles.splice(data.nesting, titles.length, data.name);
    if ((type !== "test:pass" && type !== "test:fail") || data.details?.type === "suite") continue;
    const error = data.details?.error?.cause ?? data.details?.error;
    const failure = type === "test:fail" ? String(error) || "failed" : data.skip || data.todo ? "skipped" : "";
    yield `${JSON.stringify(["", [...titles.slice(0, data.nesting), data.name], failure])}\n`;
  }
  yield '"end"\n';
}
