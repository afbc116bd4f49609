// The flame graph. Boxes are merged from the profile's nodes only once they are wide enough to be
// seen, and only the rows in view are drawn, so the work follows the window and not the profile.
// Names reach the page through textContent and fillText alone.
(() => {
  "use strict";

  const ROW = 18;
  const NARROWEST = 0.4; // pixels
  const INK = "#14171c";
  const MATCH = "#f25cf2";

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
    ["label", "#e8d5b5"],
    ["thread", "#c9ced6"],
  ];
  const THREAD = STYLES.length - 1;
  const LABEL = THREAD - 1;

  const section = document.currentScript.closest(".flame");
  const part = (selector) => section.querySelector(selector);
  const percent = (share) => (share > 0 && share < 0.0005 ? "<0.1%" : `${(share * 100).toFixed(1)}%`);
  const duration = (us) => (us >= 1e6 ? `${(us / 1e6).toFixed(2)} s` : `${(us / 1e3).toFixed(1)} ms`);
  const sum = (values) => values.reduce((a, b) => a + b, 0);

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

  // `nodes` has three numbers a node: how many nodes back its parent is, its name and its style.
  // Node 0, the root of all, is left out. `leaves` has four numbers for each node at which samples
  // end: the node, the samples, their microseconds, and those of them in counter sites.
  function load({ nodes, leaves, names }) {
    const size = nodes.length / 3 + 1;
    const links = () => new Int32Array(size);
    const amounts = () => ({
      count: new Float64Array(size),
      time: new Float64Array(size),
      counters: new Float64Array(size),
    });
    const tree = { size, names, ends: [], self: amounts(), total: amounts() };
    Object.assign(tree, { parent: links(), child: links(), sibling: links(), name: links(), style: links() });

    for (let i = 0; i < leaves.length; i += 4) {
      const node = leaves[i];
      tree.ends.push(node);
      tree.total.count[node] = tree.self.count[node] = leaves[i + 1];
      tree.total.time[node] = tree.self.time[node] = leaves[i + 2];
      tree.total.counters[node] = tree.self.counters[node] = leaves[i + 3];
    }
    const { count, time, counters } = tree.total;
    for (let node = size - 1; node > 0; node--) {
      const parent = node - nodes[3 * node - 3];
      tree.parent[node] = parent;
      tree.name[node] = nodes[3 * node - 2];
      tree.style[node] = nodes[3 * node - 1];
      tree.sibling[node] = tree.child[parent];
      tree.child[parent] = node;
      count[parent] += count[node];
      time[parent] += time[node];
      counters[parent] += counters[node];
    }
    return tree;
  }

  const { overview, tree } = ((data) => ({ overview: data.overview, tree: load(data) }))(
    JSON.parse(part("script[type]").textContent),
  );
  const whole = tree.total.time[0];
  const viewport = part(".viewport");
  const canvas = part("canvas");
  const tip = part(".tip");
  const view = { reversed: false, split: false, root: null, zoom: null, rows: [], current: null, matches: null };

  // A box stands for `nodes`. Each weighs as much as its entry in `sources`: itself with all that it
  // calls, or in the reversed view the leaf from which it was reached.
  function newBox(parent, name) {
    return { parent, name, depth: parent ? parent.depth + 1 : 0, nodes: [], sources: [], time: 0 };
  }

  const weights = () => (view.reversed ? tree.self : tree.total);

  function eachBelow(box, visit) {
    if (view.reversed && !box.parent) {
      tree.ends.forEach((node) => visit(node, node));
    } else if (view.reversed) {
      box.nodes.forEach((node, i) => tree.parent[node] && visit(tree.parent[node], box.sources[i]));
    } else {
      for (const node of box.nodes)
        for (let child = tree.child[node]; child; child = tree.sibling[child]) visit(child, child);
    }
  }

  function childrenOf(box) {
    if (box.children) return box.children;
    const byKey = new Map();
    const { time } = weights();
    eachBelow(box, (node, source) => {
      const key = tree.name[node] * STYLES.length + (view.split ? tree.style[node] : 0);
      let child = byKey.get(key);
      if (!child) byKey.set(key, (child = newBox(box, tree.name[node])));
      child.nodes.push(node);
      child.sources.push(source);
      child.time += time[source];
    });
    return (box.children = [...byKey.values()].sort((a, b) => b.time - a.time || a.name - b.name));
  }

  // A box's time by style, as [style, microseconds].
  function mixOf(box) {
    if (box.mix) return box.mix;
    const times = new Map();
    const { time } = weights();
    if (!box.parent) times.set(THREAD, whole);
    else box.nodes.forEach((node, i) => times.set(tree.style[node], (times.get(tree.style[node]) ?? 0) + time[box.sources[i]]));
    return (box.mix = [...times].sort((a, b) => a[0] - b[0]));
  }

  function nameOf(box) {
    if (!box.parent) return "all";
    return tree.style[box.nodes[0]] >= LABEL ? `[${tree.names[box.name]}]` : tree.names[box.name];
  }

  function layOut() {
    const width = canvas.clientWidth;
    const scale = width / view.zoom.time;
    view.rows = [];
    for (let box = view.zoom; box; box = box.parent) view.rows[box.depth] = [Object.assign(box, { x: 0, width })];
    for (let row = [view.zoom]; row.length > 0; ) {
      const next = [];
      for (const box of row) {
        let x = box.x;
        for (const child of childrenOf(box)) {
          child.x = x;
          child.width = child.time * scale;
          if (child.width < NARROWEST) break;
          next.push(child);
          x += child.width;
        }
      }
      if (next.length > 0) view.rows.push(next);
      row = next;
    }
    part(".extent").style.height = `${view.rows.length * ROW}px`;
    part(".reset").disabled = view.zoom === view.root;
    draw();
  }

  // The package goes first, since the end of a name says the most.
  function fit(name, room) {
    if (name.length <= room) return name;
    const short = name.replace(/^([a-z_][a-z0-9_]*\.)+(?=[^.]+\.[^.]+$)/, "");
    return short.length <= room ? short : `${[...short].slice(0, room - 1).join("")}…`;
  }

  function drawBox(pen, box, y, letter) {
    const width = box.width > 3 ? box.width - 1 : box.width;
    const matched = view.matches?.[box.name];
    pen.globalAlpha = box.depth < view.zoom.depth || (view.matches && !matched) ? 0.5 : 1;
    let x = box.x;
    for (const [style, time] of mixOf(box)) {
      pen.fillStyle = matched ? MATCH : STYLES[style][1];
      const end = x + (width * time) / box.time;
      pen.fillRect(x, y, end - x, ROW - 1);
      x = end;
    }
    pen.globalAlpha = 1;
    pen.fillStyle = INK;
    const room = Math.floor((width - 6) / letter);
    if (room >= 3) pen.fillText(fit(nameOf(box), room), box.x + 4, y + 13, width - 6);
    if (box === view.current) pen.strokeRect(box.x + 0.5, y + 0.5, width - 1, ROW - 2);
  }

  function draw() {
    const height = viewport.clientHeight;
    canvas.style.height = `${Math.min(height, view.rows.length * ROW)}px`;
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "12px ui-monospace, monospace";
    const letter = pen.measureText("m").width;
    const top = Math.round(viewport.scrollTop);
    for (let depth = Math.floor(top / ROW); depth * ROW < top + height; depth++)
      for (const box of view.rows[depth] ?? []) drawBox(pen, box, depth * ROW - top, letter);
  }

  function zoomTo(box) {
    view.zoom = box;
    layOut();
    const y = box.depth * ROW;
    if (y < viewport.scrollTop || y > viewport.scrollTop + viewport.clientHeight / 2) viewport.scrollTop = y - 3 * ROW;
  }

  function rebuild() {
    view.reversed = part(".reverse").checked;
    view.split = part(".split").checked;
    view.root = Object.assign(newBox(null, -1), { nodes: [0], sources: [0], time: whole });
    view.current = null;
    tip.hidden = true;
    zoomTo(view.root);
  }

  // Names hold `$` and `[`, so the text counts both as it stands and as a regular expression.
  function matcher(text) {
    const plain = (name) => name.toLowerCase().includes(text.toLowerCase());
    try {
      const pattern = new RegExp(text, "i");
      return text.startsWith("[") && text.endsWith("]") ? plain : (name) => plain(name) || pattern.test(name);
    } catch {
      return plain;
    }
  }

  function search() {
    const text = part(".search").value;
    view.matches = text ? tree.names.map(matcher(text)) : null;
    let time = 0;
    const covered = new Uint8Array(tree.size);
    for (let node = 1; text && node < tree.size; node++) {
      covered[node] = covered[tree.parent[node]] || view.matches[tree.name[node]];
      if (covered[node]) time += tree.self.time[node];
    }
    part(".matched").textContent = text ? `Matched: ${percent(time / whole)}` : "";
    draw();
  }

  function describe(box) {
    const amount = (values) => sum(box.sources.map((source) => values[source]));
    const { count, counters } = box.parent ? weights() : tree.total;
    const samples = amount(count);
    const lines = [
      element("b", nameOf(box)),
      `${percent(box.time / whole)} of all, ${duration(box.time)}, ` +
        `${samples.toLocaleString("en")} ${overview.unit}${samples === 1 ? "" : "s"}`,
    ];
    if (!view.reversed && box.parent) lines.push(`${percent(amount(tree.self.time) / whole)} of all in itself`);
    if (amount(counters) > 0) lines.push(`${percent(amount(counters) / box.time)} of it in counter sites`);
    for (const [style, time] of box.parent ? mixOf(box) : [])
      lines.push(swatch(STYLES[style][1], `${STYLES[style][0]} ${percent(time / box.time)}`));
    tip.replaceChildren(...lines.map((line) => element("div", line)));
  }

  function point(box, x, y) {
    if (box !== view.current) {
      view.current = box;
      if (box) describe(box);
      draw();
    }
    tip.hidden = !box;
    tip.style.left = "0";
    const fitsBelow = y + 20 + tip.offsetHeight < innerHeight;
    tip.style.left = `${Math.max(0, Math.min(x + 12, innerWidth - tip.offsetWidth - 24))}px`;
    tip.style.top = `${fitsBelow ? y + 20 : y - 12 - tip.offsetHeight}px`;
  }

  function boxAt({ offsetX, offsetY }) {
    const row = view.rows[Math.floor((offsetY + viewport.scrollTop) / ROW)];
    return row?.find((box) => offsetX >= box.x && offsetX < box.x + box.width);
  }

  function step(key) {
    const box = view.current ?? view.zoom;
    const row = view.rows[box.depth];
    const next = {
      ArrowUp: box.parent,
      ArrowDown: view.rows[box.depth + 1]?.find((child) => child.parent === box),
      ArrowLeft: row?.[row.indexOf(box) - 1],
      ArrowRight: row?.[row.indexOf(box) + 1],
    }[key] ?? box;
    const y = next.depth * ROW;
    viewport.scrollTop = Math.min(y, Math.max(viewport.scrollTop, y + ROW - viewport.clientHeight));
    const { left, top } = viewport.getBoundingClientRect();
    point(next, left + next.x, top + y - viewport.scrollTop);
  }

  function onKey(event) {
    if (event.key === "Escape") {
      part(".search").value = "";
      search();
      zoomTo(view.root);
    } else if (event.key === "/" && event.target !== part(".search")) {
      part(".search").focus();
    } else if (event.target === viewport && event.key.startsWith("Arrow")) {
      step(event.key);
    } else if (event.target === viewport && event.key === "Enter" && view.current) {
      zoomTo(view.current);
    } else {
      return;
    }
    event.preventDefault();
  }

  // Each list of times has one entry a state; or one a category, and then the time in counter sites
  // or null.
  function showOverview() {
    const { times, slices, sliceSeconds, byState } = overview;
    const parts = byState ? STATES : CATEGORIES;
    const busy = (times) => sum(times.slice(0, parts.length));
    const shares = (times) => parts.map(([title], i) => `${title} ${percent(times[i] / busy(times))}`);
    const used = (times) => (_, i) => times[i] > 0;
    const counters = times.at(-1) === null ? "unknown" : percent(times.at(-1) / busy(times));
    part(".legend").append(
      ...shares(times).map((text, i) => swatch(parts[i][1], text)).filter(used(times)),
      ...(byState ? [] : [element("b", `counter sites ${counters}`)]),
      Object.assign(element("span", "Paler frames are inlined. Click one to zoom."), { className: "muted" }),
    );

    const tallest = Math.max(...slices.map(busy));
    slices.forEach((slice, index) => {
      const column = element("div");
      column.title = [`From ${index * sliceSeconds} s`, ...shares(slice).filter(used(slice))].join("\n");
      parts.forEach(([, colour], i) => {
        const bar = column.appendChild(element("div"));
        Object.assign(bar.style, { background: colour, height: `${(100 * slice[i]) / tallest}%` });
      });
      part(".timeline").append(column);
    });
  }

  if (whole === 0) {
    section.querySelectorAll(":scope > div").forEach((unused) => unused.remove());
    section.append(element("p", `There are no ${overview.unit}s to draw.`));
    return;
  }
  showOverview();
  rebuild();
  part(".search").addEventListener("input", search);
  part(".reverse").addEventListener("change", rebuild);
  part(".split").addEventListener("change", rebuild);
  part(".reset").addEventListener("click", () => zoomTo(view.root));
  canvas.addEventListener("mousemove", (event) => point(boxAt(event), event.clientX, event.clientY));
  canvas.addEventListener("mouseleave", () => point(null, 0, 0));
  canvas.addEventListener("click", (event) => boxAt(event) && zoomTo(boxAt(event)));
  viewport.addEventListener("scroll", draw);
  addEventListener("resize", layOut);
  addEventListener("keydown", onKey);
})();
