// The table of methods, for the stacks of the zoomed frame and the names that match the search.

const MAX_ROWS = 200;

// Shares by name. A mark or a label is no code, so its own share is its caller's.
function sharesByName(side, inside) {
  const [self, total, lastSeen] = [0, 0, 0].map(() => new Float64Array(tree.names.length));
  const isCode = (node) => tree.style[node] !== MARK && tree.style[node] < LABEL;
  for (const end of tree.ends) {
    const share = inside[end] ? side.self.value[end] / (side.whole || 1) : 0;
    let own = end;
    while (!isCode(own) && tree.parent[own]) own = tree.parent[own];
    self[tree.name[own]] += share;
    for (let node = end; share && node; node = tree.parent[node]) {
      if (lastSeen[tree.name[node]] !== end) total[tree.name[node]] += share;
      lastSeen[tree.name[node]] = end;
    }
  }
  return { self, total };
}

// The first sorts the table unless another is chosen.
function columnsOf(inside) {
  const now = sharesByName(after, inside);
  const shares = (key, title, values) => ({ key, title, values, text: percent });
  if (!before) return [shares("self", "Self", now.self), shares("total", "Total", now.total)];
  const then = sharesByName(before, inside);
  const changes = (key, title) => ({ key, title, values: now[key].map((share, i) => share - then[key][i]), text: points });
  return [
    changes("self", "Self, change"),
    shares("before", "Self before", then.self),
    shares("after", "Self after", now.self),
    changes("total", "Total, change"),
  ];
}

function button(text, action) {
  return Object.assign(element("button", text), { onclick: action });
}

function showTable(zoom) {
  const columns = columnsOf(leavesOf(zoom));
  const sorted = columns.find(({ key }) => key === state.sort) ?? columns[0];
  const wanted = (name) => (search.matches?.[name] ?? true) && columns.some(({ values }) => values[name]);
  const names = [...tree.names.keys()].filter(wanted);
  const size = (column, name) => Math.abs(column.values[name]);
  names.sort((a, b) => size(sorted, b) - size(sorted, a) || size(columns.at(-1), b) - size(columns.at(-1), a));

  const number = (tag, content) => Object.assign(element(tag, content), { className: "number" });
  const sortBy = (key) => {
    change({ sort: key });
    part("[aria-sort] button").focus();
  };
  const headings = columns.map(({ key, title }) => number("th", button(title, () => sortBy(key))));
  headings[columns.indexOf(sorted)].setAttribute("aria-sort", "descending");
  part("thead").replaceChildren(element("tr", ...headings, element("th", "Method"), element("th")));

  const find = (name) => {
    change({ table: false, search: `"${tree.names[name]}"` });
    part(".next").focus();
  };
  const row = (name) =>
    element(
      "tr",
      ...columns.map(({ values, text }) => number("td", text(values[name]))),
      element("td", element("code", tree.names[name])),
      number("td", button("Show in graph", () => find(name))),
    );
  part("tbody").replaceChildren(...names.slice(0, MAX_ROWS).map(row));
  part("caption").textContent =
    `${names.length > MAX_ROWS ? `The first ${MAX_ROWS} of ` : ""}${plural(names.length, "method")}` +
    `${zoom.parent ? ", in the stacks of the zoomed frame" : ""}. ` +
    `Shares are of all ${overview.whole}${before ? ", and changes in points" : ""}. Total includes what a method calls.`;
}
