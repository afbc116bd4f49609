// The flame graph's data, and words and colours for it. The flame_*.js files and flame.js become
// one function. Names reach the page through textContent and fillText alone.

// In the order of enum category.
const CATEGORIES = [
  ["interpreter", "#f28b82"],
  ["tier 1", "#7fd6cb"],
  ["tier 2", "#f7dc6f"],
  ["tier 3", "#f9b357"],
  ["tier 4", "#7fcf7a"],
  ["GC", "#c9a27e"],
  ["compiler", "#6f93d6"],
  ["native", "#9ec5f0"],
  ["kernel", "#bfa5ee"],
  ["unknown", "#c9ced6"],
];
// In the order of enum java_state.
const STATES = [
  ["unknown", "#c9ced6"],
  ["running", "#7fcf7a"],
  ["runnable", "#f7dc6f"],
  ["blocked", "#f28b82"],
  ["parked", "#f9b357"],
  ["waiting", "#bfa5ee"],
  ["sleeping", "#9ec5f0"],
  ["io", "#7fd6cb"],
  ["safepoint", "#c9a27e"],
];
const TIERS = CATEGORIES.slice(0, 5);
const PALER = ["#f8bcb6", "#b5e8e2", "#fbecb0", "#fcd5a3", "#b6e4b3"];

// In the order of enum style.
const STYLES = [
  ...TIERS,
  ...TIERS.map(([title], tier) => [`inlined in ${title}`, PALER[tier]]),
  ["stub", "#cfd6a4"],
  CATEGORIES[7],
  CATEGORIES[8],
  ["mark", "#c9ced6"],
  ["compiled", "#b2d66b"],
  ["inlined", "#d6eaac"],
  ["Java", "#e6cf8b"],
  ["label", "#e8d5b5"],
  ["thread", "#c9ced6"],
];
const [MARK, LABEL, THREAD] = ["mark", "label", "thread"].map((wanted) => STYLES.findIndex(([title]) => title === wanted));

const section = document.currentScript.closest(".flame");
const part = (selector) => section.querySelector(selector);
const sum = (values) => values.reduce((a, b) => a + b, 0);
const percent = (share) => (share > 0 && share < 0.0005 ? "<0.1%" : `${(share * 100).toFixed(1)}%`);
const points = (change) => `${change < 0 ? "−" : "+"}${Math.abs(change * 100).toFixed(1)}`;
const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function swatch(colour, text) {
  const square = element("i");
  square.style.background = colour;
  return element("span", square, text);
}

// A list of leaves has four numbers for each node at which samples end: the node, the samples,
// their value (a time is in microseconds), and the part of it in counter sites.
function weigh(leaves, parent) {
  const amounts = () => Object.fromEntries(["count", "value", "counters"].map((key) => [key, new Float64Array(parent.length)]));
  const [self, total] = [amounts(), amounts()];
  Object.keys(self).forEach((key, column) => {
    const [own, all] = [self[key], total[key]];
    for (let i = 0; i < leaves.length; i += 4) all[leaves[i]] = own[leaves[i]] = leaves[i + 1 + column];
    for (let node = parent.length - 1; node > 0; node--) all[parent[node]] += all[node];
  });
  return { self, total, whole: total.value[0] };
}

// `nodes` has three numbers a node: how many nodes back its parent is, its name and its style.
// Node 0, the root of all, is left out. `leaves` are the profile's, and in a comparison `before`
// are the earlier one's. formats/read/html.c reads this too.
function load({ overview, nodes, leaves, before, names }) {
  const size = nodes.length / 3 + 1;
  const links = () => new Int32Array(size);
  const tree = { size, names: [...names], parent: links(), child: links(), sibling: links(), name: links(), style: links() };
  for (let node = size - 1; node > 0; node--) {
    const parent = (tree.parent[node] = node - nodes[3 * node - 3]);
    const name = (tree.name[node] = nodes[3 * node - 2]);
    tree.style[node] = nodes[3 * node - 1];
    if (tree.style[node] >= LABEL) tree.names[name] = `[${names[name]}]`;
    tree.sibling[node] = tree.child[parent];
    tree.child[parent] = node;
  }
  tree.ends = [...new Set([leaves, before ?? []].flatMap((list) => list.filter((_, i) => i % 4 === 0)))];
  return { overview, tree, after: weigh(leaves, tree.parent), before: before && weigh(before, tree.parent) };
}

const { overview, tree, after, before } = load(JSON.parse(part("script[type]").textContent));

function amountText(value) {
  if (overview.valueUnit === "seconds") return value >= 1e6 ? `${(value / 1e6).toFixed(2)} s` : `${(value / 1e3).toFixed(1)} ms`;
  const power = Math.min(Math.floor(Math.log2(Math.max(value, 1)) / 10), 4);
  return `${(value / 1024 ** power).toFixed(power ? 1 : 0)} ${["B", "KB", "MB", "GB", "TB"][power]}`;
}
