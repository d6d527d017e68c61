
// The list of changes, the newest first.

const FIRST_CASES = 5;

function changeLine({ series: number, ratio, verdict, values }) {
  const series = DATA.series[number];
  const word = verdict ?? (values ? ["worse", "better"] : ["slower", "faster"])[ratio > 1 ? 0 : 1];
  const regex = `^${series.case.replace(/[.*+?^${}()|[\]\\]/g, "\\$&")}$`;
  const href = state.with({ view: "cases", suite: series.suite, device: series.device, regex, first: String(number) });
  return html("li", {},
    html("b", { class: word }, values ? word : [percent(ratio), word === "same" && ", same"]),
    html("span", {}, html("a", { href, "data-goto": "charts" }, caseName(series)), " ", values && `${values} `, html("span", { class: "quiet small" }, whereOf(series))),
  );
}

function eventOf(event) {
  const run = DATA.runs[event.run];
  const lines = (cases) => html("ul", { class: "worst" }, cases.map(changeLine));
  const rest = event.cases.slice(FIRST_CASES);
  const more = html("details", {}, html("summary", { class: "small" }, `${rest.length} more`));
  more.addEventListener("toggle", () => more.append(lines(rest)), { once: true });
  return html("article", { class: "event" },
    html("h3", {},
      html("a", { href: reportOf(run, DATA.series[event.cases[0].series]), title: run.name }, whenOf(run)), " ", setName(event.set),
      event.against && html("span", { class: "tag new" }, `new verdicts against ${event.against}`),
      html("span", { class: "tag" }, `cause: ${event.cause}`),
    ),
    event.detail && html("p", { class: "quiet" }, event.detail),
    lines(event.cases.slice(0, FIRST_CASES)),
    rest.length > 0 && more,
  );
}

function eventsOf(series) {
  const shown = new Set(series);
  return DATA.events
    .filter((event) => inPeriod(DATA.runs[event.run]) && [event.cause, ""].includes(state.get("cause")))
    .map((event) => ({ ...event, cases: event.cases.filter((change) => shown.has(DATA.series[change.series])) }))
    .filter((event) => event.cases.length);
}
