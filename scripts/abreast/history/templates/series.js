
// The runs and the series, unpacked as they are needed.

const DAY = 86400000;
for (const run of DATA.runs) run.at = Date.parse(`${run.day}T${run.time}Z`) || 0;
for (const series of DATA.series) series.changes = [];
for (const event of DATA.events) {
  for (const change of event.cases) DATA.series[change.series].changes.push({ ...change, event });
}

const dayOf = (at) => new Date(at).toISOString().slice(0, 10);
const daysBetween = (one, other) => Math.round((Date.parse(other) - Date.parse(one)) / DAY);
const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

function spanOf(runs) {
  const [first, last] = [runs[0].day, runs.at(-1).day];
  return `${counted(runs.length, "run")}, ${first === last ? `on ${first}` : `from ${first} to ${last}`}`;
}

/** The period counts back from the last run, so that an old page still shows something. */
function inPeriod(run) {
  return !(daysBetween(run.day, DATA.runs.at(-1).day) >= (Number(state.get("days")) || Infinity));
}

/** With a series, the report opens at its case. */
function reportOf(run, series) {
  const id = series && [series.suite, series.case, series.device, series.threads, series.set].filter(Boolean).join("/");
  const page = `report.html${id ? `#${new URLSearchParams({ case: id })}` : ""}`;
  return `../${run.name.split("/").map(encodeURIComponent).join("/")}/${run.reported ? page : ""}`;
}

const runsOf = (series) => DATA.timelines[series.timeline].map((run) => DATA.runs[run]);
const namedSeries = () => DATA.series.find((series) => series.id === state.get("chart"));

function pointsOf(series) {
  const bytes = new DataView(Uint8Array.from(atob(series.packed), (letter) => letter.charCodeAt(0)).buffer);
  return runsOf(series).map((run, place) => {
    const parts = bytes.getInt16(2 * place, true);
    const value = parts === DATA.noValue ? null : series.first * Math.exp(parts / DATA.parts);
    return { place, run, value };
  });
}

const MANY_MACHINES = new Set(DATA.series.map((series) => series.machine)).size > 1;

function whereOf(series) {
  const threads = series.threads > 1 && counted(series.threads, "thread");
  return [series.suite, series.device, threads, MANY_MACHINES && `machine ${series.machine}`].filter(Boolean).join(", ");
}

/** A run's date, with its time or its whole name if another run shares that. */
function whenOf(run) {
  const ways = [(each) => each.day, (each) => `${each.day} ${each.time.slice(0, 5)}`, (each) => `${each.day} ${each.time}`, (each) => each.name];
  return ways.find((way) => !DATA.runs.some((other) => other !== run && way(other) === way(run)))(run);
}

/** `keyOf` gives a list. The groups keep the order of their first members. */
function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = JSON.stringify(keyOf(item));
    (groups.get(key) ?? groups.set(key, []).get(key)).push(item);
  }
  return [...groups.values()];
}
