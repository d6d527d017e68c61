
// The filters, and what ties the parts to the address.

const FILTERS = {
  suite: (row) => [slotOf(row).suite],
  tag: (row) => row.tags,
  device: (row) => [slotOf(row).device],
  set: (row) => [row.set],
  verdict: (row) => row.labels,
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
    showFilters(DATA.rows, FILTERS, { verdict: (a, b) => rankOf(a) - rankOf(b) });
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
/** A case that was opened here is a step in the history, which closing it takes back. */
byId("case").onclose = () => {
  if (!state.get("case") || byId("case").open) return;
  if (history.state?.opened) history.back();
  else state.set({ case: "" });
};
byId("case").addEventListener("click", ({ target }) => target === byId("case") && target.close()); // the backdrop
document.addEventListener("click", (event) => {
  const { sort, goto, verdict, open } = (isPlain(event) && event.target.closest("a, button")?.dataset) || {};
  if (sort) state.set({ sort: (state.get("sort") || "verdict") === sort ? `-${sort}` : sort });
  if (open) state.go(state.with({ case: open }), { opened: true });
  if (goto) state.go(state.with(verdict ? { ...noFilters(), verdict } : {}));
  if (goto) jumpTo(byId(goto));
  if (goto || open) event.preventDefault(); // which would drop the filters from the address
});

/** The history lies beside the days of a results folder, so a page that was moved has none. */
function linkToHistory() {
  const ends = { [`/${DATA.run}/report.html`]: "../..", "/latest/report.html": ".." };
  const end = Object.keys(ends).find((each) => location.pathname.endsWith(encodeURI(each)));
  if (end) document.querySelector("nav").append(html("a", { href: `${ends[end]}/history/index.html` }, "History"));
}

onNewAddress(show);
onNewWidth(() => {
  drawnFor = null;
  drawCharts();
});
linkToHistory();
drawCharts();
// A link with filters is about the table.
if (isFresh() && !state.get("case") && Object.keys(noFilters()).some(state.get)) jumpTo(byId("cases"));
