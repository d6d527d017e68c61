
// The calendar, and the list of runs.

const STATES = ["unreadable", "failed", "unfinished", "undecided", "ok"]; // a day shows its worst
const SIGNS = { failed: "!", unfinished: "?", unreadable: "?", undecided: "~" };
const describe = (run) => [{ ok: "measured", failed: "", undecided: "" }[run.state] ?? run.state, run.note].filter(Boolean).join(": ");

/** A day with one run leads to its report, and one with several to their lines in the list of runs. */
function dayCell(day, runs) {
  const number = Number(day.slice(8));
  if (!runs) return html("i", { class: "day missing", title: `${day}: no run` }, number);
  const run = STATES.flatMap((each) => runs.filter((one) => one.state === each).reverse())[0];
  const title = runs.map((each) => `${each.name}: ${describe(each)}`).join("\n");
  const leads = runs[1] ? { href: state.with({}), "data-goto": `day-${day}` } : { href: reportOf(run) };
  return html("a", { class: `day ${run.state} ${runs[1] ? "several" : ""}`, title, "aria-label": title, ...leads }, number, SIGNS[run.state]);
}

function showDays(runs) {
  const days = new Map(grouped(runs, (run) => run.day).map((own) => [own[0].day, own]));
  const months = [];
  for (let at = Date.parse(runs[0]?.day); at <= Date.parse(runs.at(-1)?.day); at += DAY) {
    const day = dayOf(at);
    if (months[0]?.name !== day.slice(0, 7)) months.unshift({ name: day.slice(0, 7), days: [] });
    months[0].days.push(day);
  }
  // Years may lie between an import and the first run.
  const empty = (month) => month && !month.days.some((day) => days.has(day));
  byId("days").replaceChildren(...months.flatMap((month, n) => {
    if (empty(month) && empty(months[n - 1])) return empty(months[n - 2]) ? [] : html("p", { class: "quiet small" }, "… no runs");
    const cells = month.days.map((day) => dayCell(day, days.get(day)));
    cells[0].style.gridColumn = new Date(month.days[0]).getUTCDay() || 7;
    const heads = [..."MTWTFSS"].map((letter) => html("span", { class: "quiet", "aria-hidden": "true" }, letter));
    return html("div", { class: "month" }, html("b", {}, month.name), heads, cells);
  }));
  byId("runs").replaceChildren(...[...runs].reverse().map((run) =>
    html("tr", days.get(run.day).at(-1) === run ? { id: `day-${run.day}`, tabindex: -1 } : {},
      html("td", {}, html("a", { href: reportOf(run) }, breakable(run.name)), " ", html("span", { class: "quiet" }, run.time.slice(0, 5))),
      html("td", { class: "quiet" }, [...new Set(run.machines)].join(", ")),
      html("td", { class: run.state === "ok" ? "" : "failed" }, describe(run)),
    ),
  ));
}

function showSpan(runs) {
  const last = runs.at(-1);
  byId("span").textContent = last ? `${spanOf(runs)} (UTC)` : "No runs.";
  const age = last && daysBetween(last.day, dayOf(Date.now()));
  const troubles = [
    age > 1 && `The last run was ${counted(age, "day")} ago. `,
    last && last.state !== "ok" && [html("a", { href: reportOf(last) }, "The last run"), ` needs a look (${describe(last)}).`],
  ].filter(Boolean);
  byId("trouble").hidden = !troubles.length;
  byId("trouble").replaceChildren(...troubles.flat());
}
