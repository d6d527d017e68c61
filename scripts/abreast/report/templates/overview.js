
// Cases × sets, for a run of three sets or more.

/** `head` is that of its column, which a narrow screen shows in the cell. */
function overviewCell(row, head) {
  if (!row) return html("td");
  const strength = ["slower", "faster"].includes(row.verdict) ? 8 + Math.abs(logRatio(row)) * 16 : 0;
  const ratio = Math.abs(row.ratio - 1) < 0.01 ? +row.ratio.toFixed(3) : row.ratio; // a tenth of a percent is fine enough
  const change = ratio && `${row.paired ? "" : "~"}${percent(ratio)}${row.verdict === "inconclusive" ? "?" : ""}`;
  const text = row.belowFloor ? "below floor" : change || row.verdict;
  const style = `--strength: ${Math.min(30, strength)}%`;
  return html("td", { class: `number ${row.verdict}`, style, title: row.standing, "data-head": head }, caseLink(row, text),
    newsOf(row).map(({ name, verdict, standing }) => html("div", { class: `small ${verdict}` }, `${standing}: ${name}`)));
}

/** Over the cases that all sets with any ratio have, or a set could win by skipping. */
function geometricMeans(lines, sets) {
  const timed = sets.filter((set) => lines.some((line) => line.get(set)?.ratio));
  const common = lines.filter((line) => timed.every((set) => line.get(set)?.ratio));
  const unpaired = (set) => (common.every((line) => line.get(set).paired) ? "" : "~");
  const mean = (set) => Math.exp(common.reduce((sum, line) => sum + logRatio(line.get(set)), 0) / common.length);
  return common.length > 0 && html("tr", { class: "means" },
    html("th", { scope: "row" }, `Geometric mean of the ${common.length} that all have`),
    sets.map((set) => html("td", { class: "number", "data-head": set }, timed.includes(set) && unpaired(set) + percent(mean(set)))),
  );
}

function showOverview(rows) {
  const sets = DATA.sets.map((each) => each.name).filter((name) => rows.some((row) => row.set === name));
  const lines = new Map();
  for (const row of rows) lines.set(row.slot, (lines.get(row.slot) ?? new Map()).set(row.set, row));
  byId("overview").replaceChildren(
    html("thead", {}, html("tr", {}, html("th", {}, "Case"), sets.map((set) => html("th", { class: "set" }, setName(set))))),
    html("tbody", {},
      geometricMeans([...lines.values()], sets),
      [...lines].map(([slot, line]) =>
        html("tr", {},
          html("th", { scope: "row" }, caseName(DATA.slots[slot]), " ", html("span", { class: "quiet small" }, DATA.slots[slot].where)),
          sets.map((set) => overviewCell(line.get(set), set)),
        ),
      ),
    ),
  );
}
