
// The list of changes, the newest first.

const FIRST_CASES = 5;

/** The link sets no filter, and only puts this series' chart first. */
function chartLink(series, ...text) {
  return html("a", { href: state.with({ view: "cases", chart: series.id }), "data-goto": "charts" }, text);
}

function caseLine(series, word, size, ...notes) {
  return html("li", {},
    html("b", { class: word }, size),
    html("span", {}, chartLink(series, caseName(series)), " ", html("span", { class: "quiet small" }, whereOf(series)),
      notes.filter(Boolean).map((note) => html("span", { class: "note" }, note)),
    ),
  );
}

function changeLine({ series: number, ratio, verdict, values, previous, bisected }) {
  const series = DATA.series[number];
  const word = verdict ?? (values ? ["worse", "better"] : ["slower", "faster"])[ratio > 1 ? 0 : 1];
  return caseLine(series, word, values ? word : [percent(ratio), word === "same" && ", same"],
    values || (previous && `was ${percent(previous)}`),
    bisected && html("a", { href: reportOf(DATA.runs[bisected.run], series) }, bisected.words),
  );
}

/** Lists the first few cases, and draws the others only when they are asked for. */
function caseList(cases, lineOf) {
  const lines = (some) => html("ul", { class: "worst" }, some.map(lineOf));
  const rest = cases.slice(FIRST_CASES);
  const more = html("details", {}, html("summary", { class: "small" }, `${rest.length} more`));
  more.addEventListener("toggle", () => more.append(lines(rest)), { once: true });
  return [lines(cases.slice(0, FIRST_CASES)), rest.length > 0 && more];
}

function eventOf(event) {
  const run = DATA.runs[event.run];
  return html("article", { class: "event" },
    html("h3", {},
      html("a", { href: reportOf(run, DATA.series[event.cases[0].series]), title: run.name }, whenOf(run)), " ", html("span", { class: "set" }, setName(event.set)), " ",
      event.against && html("span", { class: "tag new" }, `new verdicts against ${event.against}`), " ",
      html("span", { class: "tag" }, `cause: ${event.cause}`),
    ),
    event.detail && html("p", { class: "quiet" }, event.detail),
    caseList(event.cases, changeLine),
  );
}

function eventsOf(series) {
  const shown = new Set(series);
  return DATA.events
    .filter((event) => inPeriod(DATA.runs[event.run]) && [event.cause, ""].includes(state.get("cause")))
    .map((event) => ({ ...event, cases: event.cases.filter((change) => shown.has(DATA.series[change.series])) }))
    .filter((event) => event.cases.length);
}
