// Searching. Text counts as it stands if any name holds it, since names are full of `$`, `.` and
// `[`; otherwise as a regular expression. That runs in a worker, which can be ended.

const PATIENCE = 1500; // milliseconds for a regular expression

const lowerNames = tree.names.map((name) => name.toLowerCase());
const search = { matches: null, note: "", worker: null, timer: 0 };

function matchInWorker() {
  onmessage = ({ data: [text, names] }) => {
    const pattern = new RegExp(text, "i");
    postMessage(null);
    postMessage(names.map((name) => pattern.test(name)));
  };
}
const workerSource = URL.createObjectURL(new Blob([`(${matchInWorker})()`], { type: "text/javascript" }));

function isPattern(text) {
  try {
    return /[\\^$.*+?()[{|]/.test(text) && !/^\[[^\]]*\]?$/.test(text) && Boolean(new RegExp(text));
  } catch {
    search.note = "It is no valid regular expression.";
    return false;
  }
}

// Sets search.matches, for each name, or null. It calls `done` again when a pattern has its answer.
function startSearch(typed, done) {
  const finish = (outcome) => {
    search.worker?.terminate();
    clearTimeout(search.timer);
    Object.assign(search, { worker: null }, outcome);
  };
  const text = typed.trim();
  const exact = /^"(.+)"$/s.exec(text)?.[1];
  const lower = text.toLowerCase();
  const matches = exact ? tree.names.map((name) => name === exact) : lowerNames.map((name) => name.includes(lower));
  finish({ matches: text ? matches : null, note: "" });
  if (!text || exact || matches.includes(true) || !isPattern(text)) return;

  const worker = (search.worker = new Worker(workerSource));
  const answer = (outcome) => worker === search.worker && (finish(outcome), done());
  const giveUp = () => answer({ note: "As a regular expression it takes too long." });
  worker.onerror = () => answer({ note: "Regular expressions do not work in this viewer." });
  worker.onmessage = ({ data }) => {
    if (data) answer({ matches: data });
    else if (worker === search.worker) search.timer = setTimeout(giveUp, PATIENCE);
  };
  worker.postMessage([text, tree.names]);
}

// For each node, whether it or a caller matches.
function coveredNodes() {
  const covered = new Uint8Array(tree.size);
  const [matches, { parent, name }] = [Uint8Array.from(search.matches), tree];
  for (let node = 1; node < parent.length; node++) covered[node] = covered[parent[node]] | matches[name[node]];
  return covered;
}

// The boxes that match and have no match above them, the widest first, without making them.
function findPlaces(covered) {
  const places = new Map();
  const { value } = weights();
  const note = (hash, source, depth) => {
    if (value[source] > 0 && !places.has(hash)) places.set(hash, { hash, source, depth, value: 0 });
    if (value[source] > 0) places.get(hash).value += value[source];
  };
  const hashes = new Int32Array(tree.size);
  for (let node = 1; !state.reversed && node < tree.size; node++) {
    if (covered[tree.parent[node]]) continue;
    hashes[node] = nextHash(hashes[tree.parent[node]], node, false);
    if (covered[node]) note(hashes[node], node, 0);
  }
  for (const end of state.reversed ? tree.ends : []) {
    for (let node = end, hash = 0, depth = 1; covered[node]; node = tree.parent[node], depth++) {
      hash = nextHash(hash, node, false);
      if (!search.matches[tree.name[node]]) continue;
      note(hash, end, depth);
      break;
    }
  }
  return [...places.values()].sort((a, b) => b.value - a.value);
}

function describeMatches(zoom, covered, places) {
  if (search.worker) return "Searching…";
  const matched = (side, inside) => sum(tree.ends.map((end) => (covered[end] && (inside?.[end] ?? 1) ? side.self.value[end] : 0)));
  const share = (side) => percent(matched(side) / (side.whole || 1));
  if (!search.matches.includes(true)) return `No frame matches. ${search.note}`.trim();
  const shares = [before ? `${share(before)} of all before and ${share(after)} after` : `${share(after)} of all ${overview.whole}`];
  if (zoom.parent) shares.push(`${percent(matched(shown(), leavesOf(zoom)) / zoom.value)} of the zoomed frame`);
  const index = places.findIndex(({ hash }) => hash === zoom.hash);
  return `Stacks with a match have ${shares.join(", and ")}. ${index < 0 ? `It is in ${plural(places.length, "place")}` : `This is place ${index + 1} of ${places.length}`}.`;
}
