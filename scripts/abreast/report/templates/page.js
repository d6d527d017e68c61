
// The filters, and what ties the parts to the address.

const FILTERS = {
  suite: (row) => [slotOf(row).suite],
  tag: (row) => row.tags,
  device: (row) => [slotOf(row).device],
  set: (row) => [row.set],
  verdict: (row) => [row.verdict],
};
const form = byId("filters");
let drawnFor = null;

function matching() {
  let pattern = null;
  try {
    pattern = new RegExp(state.get("regex"), "i");
  } catch {
    // While one is being typed, or for a pasted name, it is looked for as plain text.
  }
  const text = state.get("regex").toLowerCase();
  const active = Object.entries(FILTERS).map(([name, of]) => [state.get(name), of]).filter(([value]) => value);
  return DATA.rows.filter((row) => {
    const name = slotOf(row).case;
    const found = pattern?.test(name) || name.toLowerCase().includes(text);
    return found && active.every(([value, of]) => of(row).includes(value));
  });
}

function showFilters() {
  for (const [name, of] of Object.entries(FILTERS)) {
    const select = form.elements[name];
    // A link from another run may name what this one lacks.
    const values = [...new Set([...DATA.rows.flatMap(of), state.get(name)])].filter(Boolean);
    values.sort(name === "verdict" ? (a, b) => VERDICTS.indexOf(a) - VERDICTS.indexOf(b) : NATURALLY.compare);
    select.replaceChildren(new Option("all", ""), ...values.map((value) => new Option(value, value)));
    select.value = state.get(name);
    select.parentNode.hidden = values.length < 2 && !select.value;
  }
  if (form.elements.regex.value !== state.get("regex")) form.elements.regex.value = state.get("regex");
}

function show() {
  // Opening a case leaves the table as it is, so that the focus can return to its link.
  const view = state.with({ case: "" });
  if (view !== drawnFor) {
    drawnFor = view;
    const rows = matching();
    const [some, all] = [rows, DATA.rows].map((each) => each.length.toLocaleString("en"));
    byId("matches").textContent = rows.length ? `${some} of ${all}` : "No case matches.";
    showFilters();
    showTable(rows);
    if (byId("overview")) showOverview(rows);
  }
  showCase(DATA.rows.find((row) => row.id === state.get("case")));
}

function drawCharts() {
  if (byId("noise")) noiseChart(byId("noise"));
  show();
}

form.oninput = ({ target }) => state.set({ [target.name]: target.value });
form.onsubmit = (event) => event.preventDefault();
form.onreset = (event) => {
  event.preventDefault();
  state.set(Object.fromEntries([...Object.keys(FILTERS), "regex"].map((name) => [name, ""])));
};
byId("more").onclick = () => {
  state.set({ all: "1" });
  byId("rows").children[FIRST_ROWS].querySelector("a").focus();
};
byId("case").onclose = () => state.get("case") && !byId("case").open && state.set({ case: "" });
byId("case").onclick = ({ target }) => target === byId("case") && target.close(); // the backdrop
document.addEventListener("click", (event) => {
  const { sort, goto, verdict, open } = event.target.closest("a, button")?.dataset ?? {};
  if (sort) state.set({ sort: (state.get("sort") || "verdict") === sort ? `-${sort}` : sort });
  if (verdict) state.set({ verdict });
  if (open) state.set({ case: open });
  if (goto) byId(goto).scrollIntoView();
  if (goto) byId(goto).focus();
  if (goto || open) event.preventDefault(); // which would drop the filters from the address
});
addEventListener("hashchange", show);
let drawnWidth = innerWidth;
addEventListener("resize", () => {
  if (innerWidth !== drawnWidth) drawCharts(); // a phone's height changes as it scrolls
  drawnWidth = innerWidth;
});
drawCharts();
