// What `report/mod.rs` and `report/detail.rs` put into the page.

interface Data {
  name: string;
  tasks: Row[];
  /** The folder beside the page, for the details that it has no room for. */
  shelves: string;
  damaged: number;
  run: Run | null;
  board: { models: Model[]; shared_tasks: number; comparisons: Comparison[]; cutoff?: Cutoff };
  rejected: Record<string, string>;
}

interface Row {
  id: string;
  title: string;
  kind: string;
  language: string;
  source: string;
  difficulty: string;
  lines: number;
  files: number;
  tests: number;
  strength: number | null;
  written: string | null;
  pass_rate: number | null;
  /** The share of runs in which each model of the board resolved it. */
  resolved: (number | null)[];
  /** Of its interfaces and tests, one on each line. */
  names: string;
  shelf: number | null;
}

type Fact = Exclude<keyof Row, "resolved">;

interface Mark {
  isRejected: boolean;
  note: string;
}

interface Run {
  funnel: Record<string, number>;
  drops: Record<string, number>;
  tasks: number;
  sources: SourceRecord[];
}

interface SourceRecord {
  spec: string;
  stage: string;
  reason: string | null;
  drops: Record<string, number>;
}

interface Estimate {
  mean: number;
  low: number;
  high: number;
}

interface Figures {
  tasks: number;
  runs: number;
  resolved: Estimate | null;
  resolved_between: [number, number] | null;
  resolved_unflagged: Estimate | null;
  passed: Estimate | null;
  pass_at: Record<string, Estimate>;
  started: Estimate | null;
  outcomes: Record<string, number>;
  causes: Record<string, number>;
  flagged: number;
  usage: Record<string, { mean: number } | undefined>;
}

interface Model extends Figures {
  model: string;
  control: boolean;
  complete: boolean;
  resolved_shared: Estimate | null;
  by: Record<string, Record<string, Figures | undefined>>;
}

interface Cutoff {
  day: string;
  undated: number;
  models: { model: string; before: Side; after: Side; difference: Estimate | null }[];
}

interface Side {
  tasks: number;
  resolved: Estimate | null;
  median_lines: number | null;
}

interface Comparison {
  models: [string, string];
  tasks: number;
  difference: Estimate;
  p_value: number;
  better: number;
  worse: number;
}

interface Detail {
  statement: string;
  diff: string[];
  diff_lines: number;
  graph: Sketch;
  /** Whether the calls were seen in a run. */
  is_traced: boolean;
  tests: Test[];
  guards: string[];
  counts: { fail_to_pass: number; checks: number; pass_to_pass: number };
  gates: Record<string, Gate>;
  source: { revision: string; date: string; license: string };
  attempts: Record<string, Attempt[]>;
}

interface Test {
  name: string;
  cases: number;
  code: string | null;
  is_left_out: boolean;
  is_own: boolean;
}

interface Sketch {
  nodes: { name: string; file: string; lines: number; is_cut: boolean }[];
  edges: [number, number][];
  omitted: number;
}

interface Gate {
  passed: boolean;
  reason?: string;
  killed?: number;
  mutants?: number;
  floor?: number;
  survivors?: string[];
  lines?: number;
  killed_outside?: number;
  examples?: number;
  hidden_checks?: number;
  lines_covered?: number;
  searched?: string[];
  interfaces?: number;
  documented?: number;
  texts?: number;
  stubs?: Record<string, Tally>;
  free_tests?: number;
}

interface Tally {
  passed: number;
  failed: number;
}

interface Attempt {
  outcome: string;
  passed: number;
  cause: string | null;
  message: string | null;
  flags: { kind: string; evidence: string }[];
}

type Child = Node | string | number | null | undefined | false | Child[];
type Attributes = Record<string, string | number | boolean | undefined | ((event: Event) => void)>;
