
// The charts: series over time, by case or by group.

const median = (values) => [...values].sort((a, b) => a - b)[Math.floor(values.length / 2)];
const slotKey = (series) => [series.suite, series.device, series.threads, series.machine];

const isTime = (series) => series.measure === "time";

/** A measure is drawn with its padding, since a log axis has no place for nothing. */
function amountOf(series, padded) {
  const value = Math.max(0, padded - series.padding);
  if (series.measure === "queries") return `${Math.round(value)}`;
  if (!series.measure.endsWith("memory")) return duration(value);
  const [scale, unit] = [[1e9, "GB"], [1e6, "MB"], [1e3, "kB"]].find(([least]) => value >= least) ?? [1, "B"];
  return `${+(value / scale).toPrecision(3)} ${unit}`;
}

/** A report shows the median, which is not what every other tool's history is made of. */
function statisticOf(runs, series) {
  const others = new Set(runs.map((run) => run.statistic.replace("_", " ")).filter((each) => each !== "median"));
  return others.size && !series.baseline ? ` (where imported, the ${[...others].join(" or ")})` : "";
}

/** Solid from day to day, dotted over days without a value, and not at all across new code. */
function linePaths(series, points, place) {
  const paths = { line: "", gap: "" };
  points.forEach((point, n) => {
    const last = points[n - 1];
    const joined = last && !series.breaks.includes(point.place);
    const kind = joined && daysBetween(last.run.day, point.run.day) > 1 ? "gap" : "line";
    paths[kind] += `M${place(joined ? last : point)}L${place(point)}`;
  });
  return paths;
}

/** A new verdict's mark is hollow, since it has not yet lasted. */
function stepMark({ ratio, values, verdict, event }, x, y) {
  const tip = ratio > 1 ? -1 : 1;
  const title = `${whenOf(DATA.runs[event.run])}: ${values || percent(ratio)}, ${event.cause}. ${event.detail}`;
  const d = `M${x},${y + 7 * tip}l6.5,${-12 * tip}h-13z`;
  return svg("path", { class: `${verdict ? "fresh" : "step"} ${ratio > 1 ? "slower" : "faster"}`, d }, svg("title", {}, title));
}

/** In a group, times are shown against each series' first ones, or the largest case would flatten all. */
function trendChart(holder, all, { name, inGroup }) {
  const relative = inGroup || Boolean(all[0].baseline);
  const lines = all.map((series) => {
    const tried = pointsOf(series);
    const values = tried.map((point) => point.value).filter(Boolean);
    const unit = inGroup && !series.baseline ? median(values.slice(0, 5)) : 1;
    const shown = tried.filter((point) => inPeriod(point.run));
    const points = shown.filter((point) => point.value).map((point) => ({ ...point, value: point.value / unit }));
    return { series, points, absent: shown.filter((point) => !point.value) };
  });
  const values = lines.flatMap((line) => line.points.map((point) => point.value));
  if (!values.length) return holder.replaceChildren(html("p", { class: "failed" }, "No run measured this."));
  const runs = DATA.runs.filter((run) => inPeriod(run) && run.machines.includes(all[0].machine));
  const [first, span] = [runs[0].at, runs.at(-1).at - runs[0].at];
  const share = (run) => (span ? 0.02 + (0.96 * (run.at - first)) / span : 0.5);
  const label = (run) => (span > 2 * DAY || !span ? run.day : `${run.day.slice(5)} ${run.time.slice(0, 5)}`);
  const middle = runs.find((run) => share(run) > 0.4 && share(run) < 0.6 && holder.clientWidth > 400);
  const format = relative ? percent : (value) => amountOf(all[0], value);
  chart(holder, {
    name,
    values: [...values, ...(relative ? [0.95, 1.05] : [values[0] * 0.95, values[0] * 1.05])],
    format: (value) => format(value).replace(",000×", "k×"), // to fit the margin
    labels: [runs[0], middle, runs.at(-1)].filter(Boolean).map((run) => [share(run), label(run)]),
    marks(x, y) {
      const across = (point) => x(share(point.run));
      const upright = (point) => ({ x1: across(point), x2: across(point), y1: MARGIN.top, y2: HEIGHT - MARGIN.bottom });
      return [
        lines.map(({ series, points, absent }) => {
          const colour = colourOf(series.set);
          const paths = linePaths(series, points, (point) => `${across(point).toFixed(1)},${y(point.value).toFixed(1)}`);
          const dot = (point) =>
            svg("a", { href: reportOf(point.run, series), tabindex: -1 },
              svg("circle", { cx: across(point), cy: y(point.value), r: points.length > 90 ? 1.5 : 2.5, fill: colour },
                svg("title", {}, `${series.set}, ${point.run.name}: ${format(point.value)}${statisticOf([point.run], series)}`),
              ),
            );
          return [
            points
              .filter((point) => series.breaks.includes(point.place))
              .map((point) => svg("line", { class: "break", ...upright(point) }, svg("title", {}, `${point.run.day}: new code`))),
            Object.entries(paths).map(([kind, d]) =>
              d && svg("path", { class: `${kind} ${inGroup ? "many" : ""}`, stroke: colour, d }, svg("title", {}, series.case)),
            ),
            points.filter((point) => !inGroup || points.length === 1 || series.breaks.includes(point.place)).map(dot),
            absent.map((point) =>
              svg("a", { href: reportOf(point.run, series), tabindex: -1 },
                svg("path", { class: "absent", d: `M${across(point) - 3},${HEIGHT - MARGIN.bottom - 3}l6,6m0,-6l-6,6` },
                  svg("title", {}, `${series.case} in ${series.set}, ${point.run.name}: no value`),
                ),
              ),
            ),
          ];
        }),
        lines.map(({ series, points }) =>
          series.changes.map((change) => {
            const point = points.find(({ place }) => place === change.place);
            return point && svg("a", { href: reportOf(point.run, series) }, stepMark(change, across(point), y(point.value)));
          }),
        ),
      ];
    },
  });
}

/** Counts how closely a series is related to the one that the address names. */
function nearness(series, named) {
  if (!named || slotKey(series).join() !== slotKey(named).join()) return 0;
  return series === named ? 3 : series.case === named.case ? 2 : Number(series.group === named.group);
}

/**
 * Each card is a list of series that share a chart. Sets never share one, since the distance between them would flatten a step.
 * First come the one that a link names, its case and its group, and then those that changed last.
 */
function cardsOf(series, byCase) {
  const keyOf = (each) => (byCase || !isTime(each) ? [each.id] : [...slotKey(each), each.group, each.set, each.baseline]);
  const named = namedSeries();
  const latest = (card) => Math.max(-1, ...card.map((each) => each.changes[0]?.event.run ?? -1));
  return grouped(series, keyOf)
    .map((card) => ({ card, first: card[0], near: nearness(card[0], named), latest: latest(card) }))
    .sort((a, b) => b.near - a.near || b.latest - a.latest || !a.first.baseline - !b.first.baseline
      || NATURALLY.compare(a.first.suite + a.first.case, b.first.suite + b.first.case))
    .map(({ card }) => card);
}

function showCards(cards, allByCase) {
  const isOfOne = (card) => allByCase || card.length === 1;
  const holders = cards.map(() => html("div"));
  byId("cards").replaceChildren(...cards.map((card, n) => {
    const [[first], byCase] = [card, isOfOne(card)];
    const what = !isTime(first) ? first.measure : first.baseline ? `time against ${first.baseline}` : byCase ? "time per call" : "time against the first runs";
    return html("section", {},
      html("h3", {}, byCase ? caseName(first) : chartLink(first, first.group, ` (${counted(card.length, "case")})`)),
      html("p", { class: "legend small quiet" },
        html("span", {}, setName(first.set)),
        html("span", {}, `${whereOf(first)}: ${what}${statisticOf(runsOf(first), first)}`),
      ),
      holders[n],
    );
  }));
  cards.forEach((card, n) => trendChart(holders[n], card, { name: isOfOne(card) ? card[0].case : card[0].group, inGroup: !isOfOne(card) }));
}
