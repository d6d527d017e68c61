// Benchmarks × the values of one parameter, for suites whose plot is a map.

const FIRST_ON_THE_MAP = 40;

function showMap(rows) {
  const mapped = COMPARED ? rows.filter((row) => slotOf(row).cell) : [];
  byId("mapped").hidden = !mapped.length;
  const columns = [...new Set(mapped.map((row) => slotOf(row).cell[1]))].sort(NATURALLY.compare);
  const saysWhere = new Set(mapped.map((row) => row.where)).size > 1;
  const lines = new Map();
  // The gravest come first, so each is the one that its line and its cell get.
  for (const row of sorted(mapped, "verdict")) {
    const [name, column] = slotOf(row).cell;
    const key = `${name} ${row.where}`;
    if (!lines.has(key)) lines.set(key, { name, where: row.where, cells: new Map() });
    if (!lines.get(key).cells.has(column)) lines.get(key).cells.set(column, row);
  }
  const shown = [...lines.values()].slice(0, state.get("map") ? Infinity : FIRST_ON_THE_MAP);
  byId("map").replaceChildren(
    html("thead", {}, html("tr", {}, ["Benchmark", ...columns].map((text) => html("th", {}, text)))),
    html("tbody", {}, shown.map(({ name, where, cells }) =>
      html("tr", {},
        html("th", { scope: "row" }, html("code", {}, breakable(name)), saysWhere && html("div", { class: "quiet" }, where)),
        columns.map((column) => overviewCell(cells.get(column), column)),
      ),
    )),
  );
  byId("whole-map").hidden = shown.length === lines.size;
  byId("whole-map").textContent = `Map all ${lines.size.toLocaleString("en")} benchmarks`;
}

byId("whole-map").onclick = () => {
  state.set({ map: "1" });
  byId("map").tBodies[0].children[FIRST_ON_THE_MAP].querySelector("a").focus();
};
