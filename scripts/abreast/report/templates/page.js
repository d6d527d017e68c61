
// The filters, and what ties the parts to the address.

const FILTERS = {
  suite: (row) => [slotOf(row).suite],
  tag: (row) => row.tags,
  device: (row) => [slotOf(row).device],
  set: (row) => [row.set],
  verdict: (row) => row.labels,
};
let drawnFor = null;

/** People search for what they know: `torch.sinh`, or a test as pytest names it. */
function namesOf(row) {
  const { case: name, title } = slotOf(row);
  const asInPytest = name.replace(/^([\w.]+?)\.((?:[A-Z]\w*\.)*\w+)(?=\[|$)/, (_, file, test) => `${file.replaceAll(".", "/")}.py::${test.replaceAll(".", "::")}`);
  return [name, title, ...(state.get("regex").match(/\.py|::|\//) ? [asInPytest] : [])];
}

function show() {
  // Opening a case leaves the table as it is, so that the focus can return to its link.
  const view = state.with({ case: "" });
  if (view !== drawnFor) {
    drawnFor = view;
    const rows = matching(DATA.rows, FILTERS, namesOf);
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
  if (history.state?.opened) return history.back();
  const row = shownCase;
  state.set({ case: "" });
  goToRow(row);
};

/** A case that a link opened was reached from no place on this page, so its place is its row. */
function goToRow(row) {
  const link = () => [...byId("rows").querySelectorAll("a")].find((each) => each.dataset.open === row.id);
  if (!link() && !byId("more").hidden) state.set({ all: "1" });
  link()?.focus({ preventScroll: true });
  link()?.scrollIntoView({ block: "center" });
}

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
