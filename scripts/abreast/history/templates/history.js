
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

function show() {
  const series = matching(DATA.series, FILTERS, (each) => each.case);
  const machine = state.get("machine");
  const runs = DATA.runs.filter((run) => run.at && inPeriod(run) && (!machine || run.machines.includes(machine)));
  const byCase = state.get("view") === "cases";
  const found = eventsOf(series);
  const moods = state.get("cause") ? [] : found.filter((event) => event.mood);
  const events = firstOf("changes", found.filter((event) => !moods.includes(event))).map(eventOf);
  const steps = counted(moods.flatMap((event) => event.cases).length, "step");
  byId("moods").hidden = !moods.length;
  byId("moods").replaceChildren("Left out: ", html("a", { href: state.with({ cause: "machine" }) }, `${steps} in times that came from the machine`), ".");
  const none = series.length || !DATA.series.length ? "No change was found." : "No case matches.";
  showFilters(DATA.series, FILTERS);
  form.elements.days.value = state.get("days");
  showSpan(runs);
  byId("changes").replaceChildren(...(events.length ? events : [html("p", {}, none)]));
  showDays(runs);
  const view = (name, text) => html("a", { href: state.with({ view: name }), ...(byCase === Boolean(name) && { "aria-current": "true" }) }, text);
  byId("views").replaceChildren(view("", "By group"), " · ", view("cases", "By case"));
  const recent = series.filter((each) => inPeriod(DATA.runs[DATA.timelines[each.timeline].at(-1)]));
  showCards(firstOf("cards", cardsOf(recent, byCase)), byCase);
}

for (const name of Object.keys(FIRST)) {
  byId(`more-${name}`).onclick = () => {
    const shown = limitOf(name);
    state.set({ [name]: 3 * shown });
    Object.assign(byId(name).children[shown], { tabIndex: -1 }).focus();
  };
}
document.addEventListener("click", ({ target }) => {
  if (target.closest("[data-goto]")) setTimeout(() => byId("charts").focus());
});
addEventListener("hashchange", show);
onNewWidth(show);
show();
