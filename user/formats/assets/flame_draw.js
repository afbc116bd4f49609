// Drawing: the rows in view, a frame's numbers, and the legend and timeline above them.

const ROW = 18;
const NARROWEST = 0.4; // pixels
const INK = "#14171c";
const MATCH = "#f25cf2";
const [GREW, SAME, SHRANK] = [[244, 112, 98], [226, 229, 234], [96, 160, 245]];

const viewport = part(".viewport");
const canvas = part("canvas");
const view = { root: null, zoom: null, rows: [], chosen: null, pointed: null, places: [] };

// The change that gets the full colour. Where all are small, as between two runs of one program,
// all stay pale.
const fullChange =
  before &&
  after.total.value.reduce((most, value, node) => Math.max(most, Math.abs(value / after.whole - before.total.value[node] / before.whole) || 0), 0.05);

function changeColour(change) {
  const strength = Math.min(Math.abs(change) / fullChange, 1) ** 0.7;
  return `rgb(${SAME.map((grey, i) => Math.round(grey + strength * ((change > 0 ? GREW : SHRANK)[i] - grey)))})`;
}

function layOut() {
  const width = canvas.clientWidth;
  const scale = width / view.zoom.value;
  view.rows = [];
  for (let box = view.zoom; box; box = box.parent) view.rows[box.depth] = [Object.assign(box, { x: 0, width })];
  for (let row = [view.zoom]; row.length > 0; ) {
    const next = [];
    for (const box of row) {
      let x = box.x;
      for (const child of childrenOf(box, state.split)) {
        child.x = x;
        child.width = child.value * scale;
        if (child.width < NARROWEST) break;
        next.push(child);
        x += child.width;
      }
    }
    if (next.length > 0) view.rows.push(next);
    row = next;
  }
  // A graph that got shorter than what is in view would slide away under the pointer.
  const inView = viewport.scrollTop || scrollY ? viewport.scrollTop + viewport.clientHeight : 0;
  part(".extent").style.height = `${Math.max(view.rows.length * ROW, inView)}px`;
}

// The package goes first, since the end of a name says the most.
function fit(name, room) {
  if (name.length <= room) return name;
  const short = name.replace(/^([a-z_][a-z0-9_]*\.)+(?=[^.]+\.[^.]+$)/, "");
  return short.length <= room ? short : `${[...short].slice(0, room - 1).join("")}…`;
}

function drawBox(pen, box, y, letter) {
  const width = box.width > 3 ? box.width - 1 : box.width;
  const matched = search.matches?.[box.name];
  let x = box.x;
  for (const [style, value] of mixOf(box)) {
    pen.fillStyle = matched ? MATCH : before ? changeColour(changeOf(box)) : STYLES[style][1];
    const end = x + (width * value) / box.value;
    pen.fillRect(x, y, end - x, ROW - 1);
    x = end;
  }
  // Paler in both themes, so that the name stays as easy to read.
  pen.fillStyle = "#eceef1a0";
  if (!matched && (box.depth < view.zoom.depth || search.matches)) pen.fillRect(box.x, y, width, ROW - 1);

  pen.fillStyle = INK;
  const change = before && Math.abs(changeOf(box)) >= 0.0005 ? `${points(changeOf(box))} ` : "";
  const room = Math.floor((width - 6) / letter);
  const prefix = room >= change.length + 8 ? change : "";
  if (room >= 3) pen.fillText(prefix + fit(nameOf(box), room - prefix.length), box.x + 4, y + 13, width - 6);
}

function draw() {
  const height = viewport.clientHeight;
  canvas.style.height = `${Math.min(height, part(".extent").clientHeight)}px`;
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px ui-monospace, monospace";
  const letter = pen.measureText("m").width;
  const top = Math.round(viewport.scrollTop);
  for (let depth = Math.floor(top / ROW); depth * ROW < top + height; depth++)
    for (const box of view.rows[depth] ?? []) drawBox(pen, box, depth * ROW - top, letter);

  for (const [box, rings] of [[view.pointed, [INK]], [document.activeElement === viewport && view.chosen, ["#fff", INK, INK]]])
    for (const [i, colour] of box ? rings.entries() : []) {
      pen.strokeStyle = colour;
      pen.strokeRect(box.x + i - 0.5, box.depth * ROW - top + i - 0.5, Math.max(box.width - 2 * i, 1), ROW - 2 * i);
    }
}

function keepInView(box) {
  const y = box.depth * ROW;
  viewport.scrollTop = Math.min(y, Math.max(viewport.scrollTop, y + ROW - viewport.clientHeight));
}

function numbersOf(box) {
  const own = (side) => percent(sum(box.sources.map((source) => side.self.value[source])) / (side.whole || 1));
  const hasOwn = !state.reversed && box.parent;
  if (before) {
    const shares = `${percent(shareOf(box, before))} before, ${percent(shareOf(box, after))} after: ${points(changeOf(box))} points`;
    return hasOwn ? [shares, `in itself ${own(before)} before, ${own(after)} after`] : [shares];
  }
  const amounts = [`${percent(box.value / after.whole)} of all`, plural(amountOf(box, after, "count"), overview.unit)];
  if (overview.valueUnit !== "samples") amounts.splice(1, 0, amountText(box.value));
  const counters = amountOf(box, after, "counters");
  return [
    amounts.join(", "),
    ...(hasOwn ? [`${own(after)} of all in itself`] : []),
    ...(counters > 0 ? [`${percent(counters / box.value)} of it in counter sites`] : []),
  ];
}

// As [colour, text].
function stylesOf(box) {
  return (box.parent && !before ? mixOf(box) : []).map(([style, value]) => [STYLES[style][1], `${STYLES[style][0]} ${percent(value / box.value)}`]);
}

function showTip(box, x, y) {
  const tip = part(".tip");
  if (box !== view.pointed) {
    view.pointed = box;
    const lines = box ? [element("b", nameOf(box)), ...numbersOf(box), ...stylesOf(box).map((style) => swatch(...style))] : [];
    tip.replaceChildren(...lines.map((line) => element("div", line)));
    draw();
  }
  tip.hidden = !box;
  tip.style.left = "0";
  const fitsBelow = y + 20 + tip.offsetHeight < innerHeight;
  tip.style.left = `${Math.max(0, Math.min(x + 12, innerWidth - tip.offsetWidth - 24))}px`;
  tip.style.top = `${fitsBelow ? y + 20 : y - 12 - tip.offsetHeight}px`;
}

const hideTip = () => showTip(null, 0, 0);

function choose(box) {
  view.chosen = box;
  part(".name").textContent = nameOf(box);
  part(".numbers").textContent = [...numbersOf(box), ...stylesOf(box).map(([, text]) => text)].join("; ");
  draw();
}

function showLegend(...entries) {
  const hint = `${before ? "Widths and changes include what a frame calls." : "Paler frames are inlined."} Click one to zoom.`;
  part(".legend").append(...entries, Object.assign(element("span", hint), { className: "muted" }));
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
  if (!byState && times[CATEGORIES.length - 1] === busy(times)) {
    const present = new Set(tree.style.subarray(1));
    showLegend(...STYLES.filter((_, i) => present.has(i) && i !== MARK && i < LABEL).map(([title, colour]) => swatch(colour, title)));
  } else {
    const swatches = shares(times).map((text, i) => swatch(parts[i][1], text));
    showLegend(...swatches.filter(used(times)), ...(byState || overview.valueUnit === "bytes" ? [] : [element("b", `counter sites ${counters}`)]));
  }

  const tallest = Math.max(...slices.map(busy));
  part(".timeline").hidden = slices.length === 0;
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

function showScale() {
  part(".timeline").hidden = true;
  showLegend(
    swatch(changeColour(1), `share grew (${points(fullChange)} points)`),
    swatch(changeColour(0), "the same"),
    swatch(changeColour(-1), `shrank (${points(-fullChange)})`),
  );
}
