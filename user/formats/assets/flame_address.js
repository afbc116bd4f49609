// The state in the address, as in #zoom=4.4.1k3j9.Cart.total&search=price&reversed=1. The keys of
// a page's second graph end in 2, and so on. Other keys are left alone.

const place = [...document.querySelectorAll(".flame")].indexOf(section);
const addressKey = (key) => (place > 0 ? `${key}${place + 1}` : key);

function stateInAddress() {
  const found = new URLSearchParams(location.hash.slice(1));
  const valueOf = (key, text) => (typeof state[key] === "boolean" ? text !== null : text ?? "");
  return Object.fromEntries(Object.keys(state).map((key) => [key, valueOf(key, found.get(addressKey(key)))]));
}

function saveState(replace) {
  const found = new URLSearchParams(location.hash.slice(1));
  for (const [key, value] of Object.entries(state)) {
    if (value) found.set(addressKey(key), value === true ? 1 : value);
    else found.delete(addressKey(key));
  }
  const address = new URL(location.href);
  address.hash = found;
  try {
    if (address.hash !== location.hash) history[replace ? "replaceState" : "pushState"](history.state, "", address);
  } catch {
    // Browsers limit how often the address may change, and a sandboxed frame has none.
  }
}

// A whole path would make the address too long to share.
const zoomText = (box) => (box.parent ? `${box.depth}.${box.merged}.${(box.hash >>> 0).toString(36)}.${nameOf(box)}` : "");

function boxOfZoom(root, text) {
  const [, depth, merged, hash, name] = /^(\d+)\.(\d+)\.(\w+)\.(.*)$/s.exec(text) ?? [];
  if (name === undefined) return root;
  const named = tree.names.map((other) => other === name);
  const wanted = parseInt(hash, 36) | 0;
  const fits = (path) => path.length === +depth && path.reduce((sofar, node, i) => nextHash(sofar, node, i >= merged), 0) === wanted;
  let source = state.reversed ? tree.ends.find((end) => fits(pathOf(end, depth))) : undefined;
  for (let node = 1; !state.reversed && !source && node < tree.size; node++)
    if (named[tree.name[node]] && fits(pathOf(node))) source = node;
  return source ? descend(root, pathOf(source, depth), +merged) : root;
}
