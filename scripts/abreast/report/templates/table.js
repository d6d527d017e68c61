
// The table of cases, whose middle column is the forest plot.

const FIRST_ROWS = 100;
const logRatio = (row) => (row.ratio ? Math.log(row.ratio) : null);
const ORDERS = {
  case: (row) => `${slotOf(row).suite} ${slotOf(row).case}`,
  time: (row) => row.seconds,
  change: logRatio,
  // Those that may be slower come right after the slower and worse ones, with the worst case first.
  verdict: (row) => Math.min(row.mayBeSlower ? 1 + 1 / (2 + (row.high ?? 1e9)) : Infinity, ...row.labels.map(rankOf)),
};

const LARGEST_FIRST = ["time", "change"];

/** Returns the order that a click on a column's head gives: its most telling one, or else the reverse. */
function nextOrder(column) {
  const [first, reverse] = LARGEST_FIRST.includes(column) ? [`-${column}`, column] : [column, `-${column}`];
  return (state.get("sort") || "verdict") === first ? reverse : first;
}

/** `order` is a column, with "-" in front for the largest first. Rows without a value come last. */
function sorted(rows, order) {
  const column = order.replace("-", "");
  const valueOf = Object.hasOwn(ORDERS, column) ? ORDERS[column] : ORDERS.verdict;
  const sign = order.startsWith("-") ? -1 : 1;
  return [...rows].sort((one, other) => {
    const [a, b] = [valueOf(one), valueOf(other)];
    if (a === null || b === null) return (a === null) - (b === null);
    const difference = typeof a === "string" ? NATURALLY.compare(a, b) : a - b;
    return sign * difference || Math.abs(logRatio(other)) - Math.abs(logRatio(one));
  });
}

/** The lower end of the threshold's band. A threshold of 100% or more would put it at nothing. */
function lowestSame(row) {
  return row.threshold < 1 ? 1 - row.threshold : 1 / (1 + row.threshold);
}

/** From a ratio to percent of the width. It is stretched near 1, or one 5× would hide each 5%. */
function forestScale(rows) {
  const stretch = (ratio) => Math.asinh(Math.log(ratio) / 0.08);
  const paired = rows.filter((row) => row.paired);
  const reach = (paired.length ? paired : rows).reduce(
    (most, row) => (row.ratio ? Math.max(most, Math.abs(stretch(row.ratio)), -stretch(lowestSame(row))) : most),
    stretch(1.12),
  );
  return (ratio) => Math.min(100, Math.max(0, 50 + (45 * stretch(ratio)) / reach));
}

function forestAxis(place, width) {
  const half = (ratio) => (100 * (percent(ratio).length * LETTER / 2)) / width; // of its label
  const ticks = [1];
  for (const side of [[1.05, 1.1, 1.25, 2, 5, 20, 100], [0.95, 0.9, 0.75, 0.5, 0.2, 0.05, 0.01]]) {
    let last = 1;
    for (const ratio of side) {
      if (Math.abs(place(ratio) - place(last)) >= Math.max(17, half(ratio) + half(last)) && Math.abs(place(ratio) - 50) <= 42) {
        ticks.push(ratio);
        last = ratio;
      }
    }
  }
  return ticks.map((ratio) => html("span", { style: `left: ${place(ratio)}%` }, percent(ratio)));
}

function forestMark(row, place) {
  const span = (low, high) => `left: ${place(low)}%; width: ${place(high) - place(low)}%`;
  const cut = (ratio, edge, style, sign) => place(ratio ?? row.ratio) === edge && html("i", { class: "cut", style }, sign);
  return html("div", { class: `forest ${row.verdict} ${row.paired ? "" : "unpaired"}`, role: "img", "aria-label": row.change },
    html("i", { class: "band", style: span(lowestSame(row), 1 + row.threshold) }),
    row.low && html("i", { class: "interval", style: span(row.low, row.high) }),
    html("i", { class: "point", style: `left: ${place(row.ratio)}%` }),
    cut(row.low, 0, "right: 100%", "◂"),
    cut(row.high, 100, "left: 100%", "▸"),
  );
}

function tableRow(row, place) {
  return html("tr", {},
    html("td", { class: "name" },
      caseLink(row, caseName(slotOf(row))),
      html("div", { class: "quiet small" }, row.where, row.note && [" · ", html("span", {}, breakable(row.note))]),
      newsOf(row).map(({ name, values, verdict, standing }) => html("div", { class: `small ${verdict}` }, `${standing}: ${name} ${values}`)),
    ),
    html("td", { class: "number" }, row.times),
    COMPARED && html("td", { class: "plot" }, row.ratio && forestMark(row, place)),
    COMPARED && html("td", { class: "number change" }, changeOf(row)),
    html("td", { class: `verdict ${row.verdict}${row.belowFloor ? " long" : ""}`, title: row.verdict }, row.standing),
  );
}

function showTable(rows) {
  const order = state.get("sort") || "verdict";
  const shown = sorted(rows, order).slice(0, state.get("all") ? Infinity : FIRST_ROWS);
  const place = forestScale(rows);
  byId("rows").replaceChildren(...shown.map((row) => tableRow(row, place)));
  byId("axis")?.replaceChildren(...forestAxis(place, byId("axis").clientWidth));
  byId("more").hidden = shown.length === rows.length;
  byId("more").textContent = `Show all ${rows.length.toLocaleString("en")}`;
  for (const button of document.querySelectorAll("[data-sort]")) {
    const direction = order.startsWith("-") ? "descending" : "ascending";
    const active = order.replace("-", "") === button.dataset.sort;
    button.parentNode.setAttribute("aria-sort", active ? direction : "none");
  }
}
