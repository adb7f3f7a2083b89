// What `report/mod.rs` and `report/detail.rs` put into the page.

interface Data {
  name: string;
  tasks: Row[];
  /** The folder beside the page, for the details that it has no room for. */
  shelves: string;
  damaged: number;
  run: Run | null;
  board: { models: Model[]; comparisons: Comparison[] };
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
  shelf: number | null;
}

interface Run {
  funnel: Record<string, number>;
  drops: Record<string, number>;
  tasks: number;
  barren: { spec: string; stage: string; reason: string | null }[];
}

interface Estimate {
  mean: number;
  low: number;
  high: number;
}

interface Figures {
  tasks: number;
  runs: number;
  resolved: Estimate;
  resolved_unflagged: Estimate;
  passed: Estimate;
  pass_at: Record<string, Estimate>;
  started: Estimate | null;
  outcomes: Record<string, number>;
  causes: Record<string, number>;
  flagged: number;
  usage: Record<string, { mean: number } | undefined>;
}

interface Model extends Figures {
  model: string;
  complete: boolean;
  by: Record<string, Record<string, Figures | undefined>>;
}

interface Comparison {
  models: [string, string];
  tasks: number;
  difference: Estimate;
  p_value: number;
}

interface Detail {
  statement: string;
  diff: string[];
  diff_lines: number;
  graph: Sketch | null;
  tests: { name: string; cases: number; code: string | null }[];
  guards: string[];
  counts: { fail_to_pass: number; hidden: number; pass_to_pass: number };
  gates: Record<string, Gate>;
  source: { revision: string; date: string; license: string };
  attempts: Record<string, Attempt[]>;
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
  lines_covered?: number;
  searched?: string[];
  interfaces?: number;
  documented?: number;
  texts?: number;
  stubs?: Record<string, { passed: number; failed: number }>;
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
