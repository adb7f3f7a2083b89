// Draws the call graph around a cut, with callers to the left of what they call.

import { count, html, note, svg } from "./dom.js";

const BOX = { height: 38, across: 56, down: 12, letter: 7.3, padding: 10, longest: 32 };
const TALLEST = 14;

/** @param {Detail} detail */
export function drawing({ graph: { nodes, edges, omitted }, is_traced }) {
  const labels = nodes.map((it) => [
    shortened(it.name),
    shortened(it.file ? `${it.file.split("/").pop()}, ${count(it.lines, "line")}` : "endpoint"),
  ]);
  const layers = layered(nodes.length, edges);
  const tallest = Math.max(...layers.map((layer) => layer.length));
  const boxes = nodes.map(() => ({ x: 0, y: 0, width: 0 }));
  let x = 2;
  for (const layer of layers) {
    const letters = Math.max(...layer.map((it) => Math.max(labels[it][0].length, 0.82 * labels[it][1].length)));
    const width = letters * BOX.letter + 2 * BOX.padding;
    // Centred, unless that would push it off the first screen.
    const above = Math.min((tallest - layer.length) / 2, 3);
    layer.forEach((node, at) => {
      boxes[node] = { x, y: 2 + (at + above) * (BOX.height + BOX.down), width };
    });
    x += width + BOX.across;
  }
  const lines = edges.map(([from, to]) => {
    const [start, end] = [boxes[from].x + boxes[from].width, boxes[to].x];
    const [high, low] = [boxes[from].y + BOX.height / 2, boxes[to].y + BOX.height / 2];
    const d = `M${start},${high}C${start + BOX.across / 2},${high} ${end - BOX.across / 2},${low} ${end},${low}`;
    return svg("path", { d, class: "edge", "marker-end": "url(#arrow)" });
  });
  const shapes = nodes.map((node, at) => {
    /** @param {boolean} isLit */
    const light = (isLit) => () => {
      for (const [number, edge] of edges.entries()) lines[number].classList.toggle("lit", isLit && edge.includes(at));
    };
    const { x, y, width } = boxes[at];
    return svg(
      "g",
      {
        class: node.is_cut ? "cut" : "kept",
        transform: `translate(${x},${y})`,
        onmouseenter: light(true),
        onmouseleave: light(false),
      },
      svg("title", {}, node.file ? `${node.name} in ${node.file}` : node.name),
      svg("rect", { width, height: BOX.height, rx: 6 }),
      svg("text", { x: BOX.padding, y: 16 }, labels[at][0]),
      svg("text", { x: BOX.padding, y: 30, class: "minor" }, labels[at][1]),
    );
  });
  const tip = {
    id: "arrow",
    markerWidth: 7,
    markerHeight: 7,
    refX: 7,
    refY: 3.5,
    orient: "auto",
    markerUnits: "userSpaceOnUse",
  };
  const [width, height] = [x - BOX.across + 2, tallest * (BOX.height + BOX.down) - BOX.down + 4];
  const size = { viewBox: `0 0 ${width} ${height}`, style: `max-width:${width}px;min-width:${0.7 * width}px` };
  const cut = nodes.filter((it) => it.is_cut).map((it) => it.name);
  const picture = svg(
    "svg",
    { ...size, class: "graph", role: "img", "aria-label": `The cut is ${cut.join(", ")}` },
    svg("marker", tip, svg("path", { d: "M0,0L7,3.5L0,7z" })),
    lines,
    shapes,
  );
  return [
    note(
      html("span", { class: "tag cut" }, "cut"),
      " is for the agent to write; ",
      html("span", { class: "tag" }, "kept"),
      " stays in the workspace. An arrow leads from a caller to what it calls or names.",
      !is_traced && " Here calls are matched by name, so a namesake may get an arrow.",
      omitted > 0 && ` ${count(omitted, "smaller part")} found no room.`,
    ),
    html("div", { class: "scrolls", tabindex: 0 }, picture),
  ];
}

/** @type {(text: string) => string} */
const shortened = (text) => (text.length > BOX.longest ? `…${text.slice(1 - BOX.longest)}` : text);

/**
 * Each node lies one layer past its deepest caller, and near its callers. A call that closes a circle is passed over.
 * @param {number} size
 * @param {[number, number][]} edges
 */
function layered(size, edges) {
  /** @type {(node: number) => number[]} */
  const callers = (node) => edges.filter(([, to]) => to === node).map(([from]) => from);
  /** @type {number[]} */
  const depths = [];
  /** @type {(node: number) => number} */
  const depth = (node) => {
    if (depths[node] === undefined) {
      depths[node] = -1;
      depths[node] = 1 + Math.max(-1, ...callers(node).map(depth));
    }
    return depths[node];
  };
  const all = Array.from({ length: size }, (_, node) => node);
  const isLinked = (/** @type {number} */ node) => edges.some((edge) => edge.includes(node));
  const [linked, alone] = [all.filter(isLinked), all.filter((node) => !isLinked(node))];
  /** @type {number[][]} */
  const layers = [];
  const places = all.map(() => 0);
  for (let level = 0; linked.some((node) => depth(node) === level); level++) {
    const pull = (/** @type {number} */ node) =>
      callers(node).reduce((sum, it, _, some) => sum + places[it] / some.length, 0);
    const layer = linked.filter((node) => depth(node) === level).sort((one, other) => pull(one) - pull(other));
    for (const [at, node] of layer.entries()) places[node] = at - layer.length / 2;
    layers.push(layer);
  }
  for (let at = 0; at < alone.length; at += TALLEST) layers.push(alone.slice(at, at + TALLEST));
  return layers;
}
