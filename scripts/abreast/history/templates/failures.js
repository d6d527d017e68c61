
// The cases that are failing now, which stand above the changes.

/** Its error leads to the last run's report. */
function failureLine({ series, place, error }) {
  const runs = runsOf(series).slice(place);
  return caseLine(series, "failed", `failed in ${counted(runs.length, "run")}`,
    html("a", { href: reportOf(runs.at(-1), series) }, error || "See its error"),
  );
}

/** Returns an entry for each set and each run since which some of these series have failed. */
function failuresOf(series) {
  const shown = new Set(series);
  const failures = DATA.failures.map((each) => ({ ...each, series: DATA.series[each.series] })).filter((each) => shown.has(each.series));
  const since = (failure) => runsOf(failure.series)[failure.place];
  return grouped(failures, (each) => [since(each).name, each.series.set]).map((cases) =>
    html("article", { class: "failure" },
      html("h3", {}, "Since ", html("a", { href: reportOf(since(cases[0]), cases[0].series) }, whenOf(since(cases[0]))), " ", html("span", { class: "set" }, setName(cases[0].series.set))),
      caseList(cases, failureLine),
    ),
  );
}
