// Boxes: the profile's nodes merged by name. They are made only once they are wide enough to be
// seen, so the work follows the window and not the profile.

// What the address holds: see flame_address.js.
const state = { zoom: "", search: "", reversed: false, split: false, before: false, table: false, sort: "" };

const shown = () => (state.before && before ? before : after);
const weights = (side = shown()) => (state.reversed ? side.self : side.total);

// A box stands for `nodes`. Each weighs as much as its entry in `sources`: itself with all that it
// calls, or in the reversed view the leaf from which it was reached. The first `merged` boxes of
// its path hold all tiers, and the rest one each.
function newBox(parent, node, split) {
  const depth = parent.depth + 1;
  const merged = split ? parent.merged : depth;
  const hash = nextHash(parent.hash, node, split);
  return { parent, name: tree.name[node], depth, merged, hash, nodes: [], sources: [], value: 0, children: [] };
}

function newRoot() {
  return { parent: null, name: -1, depth: 0, merged: 0, hash: 0, nodes: [0], sources: [0], value: shown().whole, children: [] };
}

const nameOf = (box) => (box.parent ? tree.names[box.name] : "all");
const keyOf = (node, split) => tree.name[node] * STYLES.length + (split ? tree.style[node] : 0);

// Of the names along a path, so that it holds for a later profile of the same program too.
const nameHashes = tree.names.map((name) => {
  let hash = 0;
  for (let i = 0; i < name.length; i++) hash = Math.imul(hash ^ name.charCodeAt(i), 16777619);
  return hash;
});

function nextHash(hash, node, split) {
  const mixed = Math.imul(hash + nameHashes[tree.name[node]] + (split ? tree.style[node] + 1 : 0), 0x9e3779b1);
  return mixed ^ (mixed >>> 15);
}

function eachBelow(box, visit) {
  if (state.reversed && !box.parent) {
    tree.ends.forEach((node) => visit(node, node));
  } else if (state.reversed) {
    box.nodes.forEach((node, i) => tree.parent[node] && visit(tree.parent[node], box.sources[i]));
  } else {
    for (const node of box.nodes)
      for (let child = tree.child[node]; child; child = tree.sibling[child]) visit(child, child);
  }
}

// The widest first.
function childrenOf(box, split) {
  if (box.children[+split]) return box.children[+split];
  const byKey = new Map();
  const { value } = weights();
  eachBelow(box, (node, source) => {
    let child = byKey.get(keyOf(node, split));
    if (!child) byKey.set(keyOf(node, split), (child = newBox(box, node, split)));
    child.nodes.push(node);
    child.sources.push(source);
    child.value += value[source];
  });
  return (box.children[+split] = [...byKey.values()].sort((a, b) => b.value - a.value || a.name - b.name));
}

// A box's value by style, as [style, value].
function mixOf(box) {
  if (box.mix) return box.mix;
  const values = new Map();
  const { value } = weights();
  if (!box.parent) values.set(THREAD, box.value);
  else box.nodes.forEach((node, i) => values.set(tree.style[node], (values.get(tree.style[node]) ?? 0) + value[box.sources[i]]));
  return (box.mix = [...values].sort((a, b) => a[0] - b[0]));
}

function amountOf(box, side, key) {
  const values = (box.parent ? weights(side) : side.total)[key];
  return box.sources.reduce((total, source) => total + values[source], 0);
}

const shareOf = (box, side) => amountOf(box, side, "value") / (side.whole || 1);
const changeOf = (box) => (box.change ??= shareOf(box, after) - shareOf(box, before));

// The nodes of the boxes from the top down to the one that `source` has at that depth.
function pathOf(source, depth) {
  const path = [];
  for (let node = source; node && path.length < (state.reversed ? depth : Infinity); node = tree.parent[node]) path.push(node);
  return state.reversed ? path : path.reverse();
}

// As far along the path as there is anything to draw.
function descend(root, path, merged) {
  let box = root;
  for (const [i, node] of path.entries()) {
    const split = state.split && i >= merged;
    const child = childrenOf(box, split).find((other) => keyOf(other.nodes[0], split) === keyOf(node, split));
    if (!child?.value) break;
    box = child;
  }
  return box;
}

// For each node, whether the samples that end there are in the box.
function leavesOf(box) {
  const inside = new Uint8Array(tree.size);
  box.sources.forEach((source) => (inside[source] = 1));
  if (!state.reversed || !box.parent) for (let node = 1; node < tree.size; node++) inside[node] |= inside[tree.parent[node]];
  return inside;
}
