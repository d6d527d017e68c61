
// The filters, and what ties the parts to the address.

const FILTERS = {
  suite: (row) => [slotOf(row).suite],
  tag: (row) => row.tags,
  device: (row) => [slotOf(row).device],
  set: (row) => [row.set],
  verdict: verdictsOf,
};
let drawnFor = null;

function show() {
  // Opening a case leaves the table as it is, so that the focus can return to its link.
  const view = state.with({ case: "" });
  if (view !== drawnFor) {
    drawnFor = view;
    const rows = matching(DATA.rows, FILTERS, (row) => slotOf(row).case);
    const [some, all] = [rows, DATA.rows].map((each) => each.length.toLocaleString("en"));
    byId("matches").textContent = rows.length ? `${some} of ${all}` : "No case matches.";
    showFilters(DATA.rows, FILTERS, { verdict: (a, b) => VERDICTS.indexOf(a) - VERDICTS.indexOf(b) });
    showTable(rows);
    showMap(rows);
    if (byId("overview")) showOverview(rows);
  }
  showCase(caseNamed(state.get("case")));
}

/** The history's links end in a set, which may be the baseline or the only one. */
function caseNamed(id) {
  const ofItsSet = (row) => `${row.id.slice(0, COMPARED ? -row.set.length - 1 : undefined)}/${BASELINE}` === id;
  return DATA.rows.find((row) => row.id === id) ?? DATA.rows.find(ofItsSet);
}

function drawCharts() {
  if (byId("noise")) noiseChart(byId("noise"));
  show();
}

byId("more").onclick = () => {
  state.set({ all: "1" });
  byId("rows").children[FIRST_ROWS].querySelector("a").focus();
};
byId("case").onclose = () => state.get("case") && !byId("case").open && state.set({ case: "" });
byId("case").addEventListener("click", ({ target }) => target === byId("case") && target.close()); // the backdrop
document.addEventListener("click", (event) => {
  const { sort, goto, verdict, open } = event.target.closest("a, button")?.dataset ?? {};
  if (sort) state.set({ sort: (state.get("sort") || "verdict") === sort ? `-${sort}` : sort });
  if (verdict) state.set({ ...noFilters(), verdict });
  if (open) location.hash = state.with({ case: open }); // so that Back closes it
  if (goto) byId(goto).scrollIntoView();
  if (goto) byId(goto).focus();
  if (goto || open) event.preventDefault(); // which would drop the filters from the address
});
addEventListener("hashchange", show);
onNewWidth(drawCharts);
drawCharts();
