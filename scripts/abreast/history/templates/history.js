
// What ties the parts to the address.

const FILTERS = {
  ...Object.fromEntries(["machine", "suite", "group", "set", "device"].map((name) => [name, (series) => [series[name]]])),
  threads: (series) => [String(series.threads)],
  cause: (series) => series.changes.map((change) => change.event.cause),
};
const FIRST = { changes: 8, cards: 12 };
// How many are shown is in the address, so that Back returns to the same place.
const limitOf = (name) => Number(state.get(name)) || FIRST[name];

/** The first of these, with a button for more. */
function firstOf(name, items) {
  const left = items.length - limitOf(name);
  byId(`more-${name}`).hidden = left <= 0;
  byId(`more-${name}`).textContent = `Show more (${left.toLocaleString("en")} left)`;
  return items.slice(0, limitOf(name));
}

/** Says why no change is listed. Only runs that measured these cases can show that none changed. */
function nothingToShow(series, hasDrift) {
  if (DATA.series.length && !series.length) return "No case matches.";
  const valued = pointsBeforeFailures(series).filter((point) => point.value && inPeriod(point.run));
  const runs = [...new Set(valued.map((point) => point.run))].sort((one, other) => one.at - other.at);
  if (!runs.length) return "Nothing was measured in this period, so nothing is known about it.";
  const which = state.get("cause") ? " with this cause" : hasDrift ? " other than the machine's" : "";
  const machines = new Set(series.map((each) => each.machine));
  const later = DATA.runs.filter((run) => run.at > runs.at(-1).at && run.machines.some((name) => machines.has(name)));
  const unknown = later.length ? ` Nothing is known since then: ${counted(later.length, "later run")} did not measure this.` : "";
  return `No change${which} was found in ${spanOf(runs)}.${unknown}`;
}

let drawnFor = null;

function show() {
  if (drawnFor === location.hash + innerWidth) return; // or the focus would be lost
  drawnFor = location.hash + innerWidth;
  const series = matching(DATA.series, FILTERS, (each) => each.case);
  const machine = state.get("machine");
  const runs = DATA.runs.filter((run) => run.at && inPeriod(run) && (!machine || run.machines.includes(machine)));
  const byCase = state.get("view") === "cases";
  const found = eventsOf(series);
  const drift = state.get("cause") ? [] : found.filter((event) => event.drift);
  const events = firstOf("changes", found.filter((event) => !drift.includes(event))).map(eventOf);
  const steps = counted(drift.flatMap((event) => event.cases).length, "step");
  byId("drift").hidden = !drift.length;
  byId("drift").replaceChildren("Left out: ", html("a", { href: state.with({ cause: "machine" }), "data-goto": "news" }, `${steps} in times that came from the machine`), ".");
  showFilters(DATA.series, FILTERS);
  form.elements.days.value = state.get("days");
  const chosen = [...form.querySelectorAll("select")].filter((select) => select.value).length;
  byId("choices").firstElementChild.textContent = chosen ? `Filters (${chosen} set)` : "Filters";
  showSpan(runs);
  byId("failures").replaceChildren(...failuresOf(series));
  byId("failing").hidden = !byId("failures").children.length;
  byId("no-chart").hidden = !state.get("chart") || Boolean(namedSeries());
  byId("changes").replaceChildren(...(events.length ? events : [html("p", {}, nothingToShow(series, drift.length > 0))]));
  showDays(runs);
  const view = (name, text) => html("a", { href: state.with({ view: name, chart: "" }), "data-goto": "charts", ...(byCase === Boolean(name) && { "aria-current": "true" }) }, text);
  byId("views").replaceChildren(view("", "By group"), " · ", view("cases", "By case"));
  const recent = series.filter((each) => inPeriod(runsOf(each).at(-1)));
  showCards(firstOf("cards", cardsOf(recent, byCase)), byCase);
}

for (const name of Object.keys(FIRST)) {
  byId(`more-${name}`).onclick = () => {
    const shown = limitOf(name);
    state.set({ [name]: 3 * shown });
    Object.assign(byId(name).children[shown], { tabIndex: -1 }).focus();
  };
}
document.addEventListener("click", (event) => {
  const link = isPlain(event) && event.target.closest("a[data-goto]");
  if (!link) return;
  event.preventDefault();
  state.go(link.getAttribute("href"));
  if (link.dataset.goto.startsWith("day-")) byId("all-runs").open = true;
  jumpTo(byId(link.dataset.goto));
});
onNewAddress(show);
onNewWidth(show);
byId("choices").open = matchMedia("(min-width: 48.01rem)").matches;
show();
if (state.get("chart") && isFresh()) jumpTo(byId("charts"));
