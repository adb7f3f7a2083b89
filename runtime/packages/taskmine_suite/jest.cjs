// Starts Jest without leaving its options where a test would read them as its own, as in Jest's workers.
process.env.NODE_ENV ??= "test";
const [jest, ...options] = process.argv.splice(2);
require(jest).run(options);
