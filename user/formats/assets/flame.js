// The flame graph's controls. Each changes `state`, from which `show` sets everything, so that the
// controls, the graph and the address cannot disagree.

const SWITCHES = { reversed: ".reverse", split: ".split", before: ".before", table: ".table" };

function showMatches() {
  const covered = search.matches && coveredNodes();
  view.places = covered ? findPlaces(covered) : [];
  part(".matched").textContent = covered ? describeMatches(view.zoom, covered, view.places) : "";
  part(".previous").disabled = part(".next").disabled = view.places.length === 0;
  if (state.table) showTable(view.zoom);
  draw();
}

// `zoom` is the box of `next.zoom`, where the caller has it.
function show(next, zoom) {
  const differs = (key) => key in next && next[key] !== state[key];
  const [rebuild, searched] = [!view.root || differs("reversed") || differs("before"), differs("search")];
  const moved = rebuild || differs("zoom") || differs("split");
  Object.assign(state, next);
  if (rebuild) view.root = newRoot();
  if (moved) view.zoom = zoom ?? boxOfZoom(view.root, state.zoom);
  if (searched) startSearch(state.search, showMatches);

  for (const [key, selector] of Object.entries(SWITCHES)) part(selector).checked = state[key];
  if (part(".search").value !== state.search) part(".search").value = state.search;
  part(".reset").disabled = !view.zoom.parent;
  part(".methods").hidden = !state.table;
  viewport.hidden = state.table;
  view.pointed = null;
  part(".tip").hidden = true;
  layOut();
  if (moved) choose(view.zoom);
  showMatches();
}

function change(next, zoom, replace) {
  show(next, zoom);
  saveState(replace);
}

const zoomTo = (box) => change({ zoom: zoomText(box) }, box);

// For a zoom that no click has asked for: the frame comes near the top, with its callees in view.
function reveal() {
  const y = view.zoom.depth * ROW;
  if (y < viewport.scrollTop || y > viewport.scrollTop + viewport.clientHeight / 2) viewport.scrollTop = y - 3 * ROW;
  layOut();
  draw();
}

function jumpTo(box) {
  zoomTo(box);
  reveal();
}

function stepMatch(direction) {
  const index = view.places.findIndex(({ hash }) => hash === view.zoom.hash);
  const found = view.places.at(index < 0 ? Math.min(direction, 0) : (index + direction) % view.places.length);
  if (found) jumpTo(descend(view.root, pathOf(found.source, found.depth), Infinity));
}

function move(key) {
  const box = view.chosen;
  const row = view.rows[box.depth];
  const next = {
    ArrowUp: box.parent,
    ArrowDown: view.rows[box.depth + 1]?.find((child) => child.parent === box),
    ArrowLeft: row?.[row.indexOf(box) - 1],
    ArrowRight: row?.[row.indexOf(box) + 1],
  }[key];
  hideTip();
  keepInView(next ?? box);
  choose(next ?? box);
}

// navigator.clipboard would be missing on a page that is served over plain HTTP.
function copy(box, wholeStack) {
  const names = [];
  for (let at = box; at?.parent; at = wholeStack ? at.parent : null) names.push(nameOf(at));
  const put = (event) => {
    event.clipboardData.setData("text/plain", (state.reversed ? names.reverse() : names).join("\n") || "all");
    event.preventDefault();
  };
  document.addEventListener("copy", put);
  const copied = document.execCommand("copy");
  document.removeEventListener("copy", put);
  const control = part(wholeStack ? ".copy-stack" : ".copy");
  control.dataset.text ??= control.textContent;
  control.textContent = copied ? "Copied" : "Not copied";
  setTimeout(() => (control.textContent = control.dataset.text), 1500);
}

function boxAt({ clientX, clientY }) {
  const { left, top } = viewport.getBoundingClientRect();
  const row = view.rows[Math.floor((clientY - top + viewport.scrollTop) / ROW)];
  return row?.find((box) => clientX - left >= box.x && clientX - left < box.x + box.width) ?? null;
}

// Keys go to the graph under the pointer, or else the one with the focus, or else the first.
function hasKeys() {
  const graph = document.activeElement.closest(".flame") ?? document.querySelector(".flame:hover") ?? document.querySelector(".flame");
  return graph === section;
}

function actionOf({ key, target, shiftKey, ctrlKey, metaKey, altKey }) {
  const typing = target.matches("textarea, select, input:not([type=checkbox])");
  const copyFrame = () => copy(view.pointed ?? view.chosen, shiftKey);
  if (ctrlKey || metaKey) return key === "c" && target === viewport && getSelection().isCollapsed && copyFrame;
  if (altKey) return null;
  if (key === "Escape") return () => change({ search: "" });
  if (target === part(".search") && key === "Enter") return () => stepMatch(shiftKey ? -1 : 1);
  if (typing) return null;
  if (key === "/") return () => (part(".search").focus(), part(".search").select());
  if (key.toLowerCase() === "n") return () => stepMatch(shiftKey ? -1 : 1);
  if (key.toLowerCase() === "c") return copyFrame;
  if (target !== viewport) return null;
  if (key.startsWith("Arrow")) return () => move(key);
  return {
    Enter: () => jumpTo(view.chosen),
    Backspace: () => jumpTo(view.zoom.parent ?? view.zoom),
    Home: () => jumpTo(view.root),
  }[key];
}

function onKey(event) {
  const action = hasKeys() && actionOf(event);
  if (!action) return;
  event.preventDefault();
  action();
}

function onSwitch(key, checked) {
  // A path of callers is none of callees.
  change(key === "reversed" ? { reversed: checked, zoom: "" } : { [key]: checked });
  if (key === "reversed" || key === "table") reveal();
}

function followAddress() {
  show(stateInAddress());
  reveal();
}

function listen() {
  const on = (selector, type, handler) => part(selector).addEventListener(type, handler);
  // A search is one step of the history, however many keys it takes.
  on(".search", "input", ({ target }) => change({ search: target.value }, null, state.search !== "" && target.value !== ""));
  for (const [key, selector] of Object.entries(SWITCHES)) on(selector, "change", ({ target }) => onSwitch(key, target.checked));
  on(".previous", "click", () => stepMatch(-1));
  on(".next", "click", () => stepMatch(1));
  on(".reset", "click", () => (jumpTo(view.root), viewport.focus({ preventScroll: true })));
  on(".copy", "click", () => copy(view.chosen, false));
  on(".copy-stack", "click", () => copy(view.chosen, true));
  on("canvas", "mousemove", (event) => showTip(boxAt(event), event.clientX, event.clientY));
  on("canvas", "mouseleave", hideTip);
  on("canvas", "click", (event) => boxAt(event) && zoomTo(boxAt(event)));
  for (const type of ["scroll", "focus", "blur"]) on(".viewport", type, () => (hideTip(), draw()));
  for (const type of ["scroll", "blur"]) addEventListener(type, hideTip);
  // Also a scroll bar that comes or goes changes the width.
  new ResizeObserver(() => requestAnimationFrame(() => (layOut(), draw()))).observe(viewport);
  addEventListener("keydown", onKey);
  addEventListener("popstate", followAddress);
}

if (after.whole === 0 || before?.whole === 0) {
  section.querySelectorAll(":scope > :is(div, output, table)").forEach((unused) => unused.remove());
  section.append(element("p", `There are no ${overview.unit}s to ${before ? "compare" : "draw"}.`));
} else {
  part(before ? ".split" : ".before").parentElement.hidden = true;
  (before ? showScale : showOverview)();
  followAddress();
  listen();
}
