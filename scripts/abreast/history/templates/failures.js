
// The cases that are failing now, which stand above the changes.

/** Its error leads to the last run's report. */
function failureLine({ series, place, error }) {
  const runs = runsOf(series).slice(place);
  return caseLine(series, "failed", `failed in ${counted(runs.length, "run")}`,
    html("a", { href: reportOf(runs.at(-1), series) }, error || "See its error"),
  );
}

const since = (failure) => runsOf(failure.series)[failure.place];

function failingAmong(series) {
  const shown = new Set(series);
  return DATA.failures.map((each) => ({ ...each, series: DATA.series[each.series] })).filter((each) => shown.has(each.series));
}

/** Returns the points of these series, up to where their case began to fail in any of their sets. */
function pointsBeforeFailures(series) {
  const caseOf = (each) => [each.suite, each.case, each.device, each.threads, each.machine].join("/");
  const ends = new Map();
  const endOf = (each) => ends.get(caseOf(each)) ?? Infinity;
  for (const failure of failingAmong(series)) ends.set(caseOf(failure.series), Math.min(endOf(failure.series), since(failure).at));
  return series.flatMap((each) => {
    const end = endOf(each);
    return pointsOf(each).filter((point) => point.run.at < end);
  });
}

/** Returns an entry for each set and each run since which some of these series have failed. */
function failuresOf(series) {
  return grouped(failingAmong(series), (each) => [since(each).name, each.series.set]).map((cases) =>
    html("article", { class: "failure" },
      html("h3", {}, "Since ", html("a", { href: reportOf(since(cases[0]), cases[0].series) }, whenOf(since(cases[0]))), " ", html("span", { class: "set" }, setName(cases[0].series.set))),
      caseList(cases, failureLine),
    ),
  );
}
