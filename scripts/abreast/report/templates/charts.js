
// The report's small charts.

function roundLabels(rounds) {
  return rounds.map((round, place) => [(place + 0.5) / rounds.length, round]);
}

/** Rounds lie seconds apart and take milliseconds, so each gets an equal part of the axis. */
function samplesChart(holder, sides) {
  const rounds = [...new Set(sides.flatMap((side) => Object.keys(side.samples)))];
  rounds.sort((a, b) => a - b);
  const points = sides.flatMap((side, which) =>
    Object.entries(side.samples).flatMap(([round, [at, ...seconds]]) =>
      seconds.map((value, turn) => ({
        share: (rounds.indexOf(round) + 0.1 + (0.8 * (turn + 0.5)) / seconds.length) / rounds.length,
        value: Math.max(value, 1e-10),
        style: `stroke: ${colourOf(side.set)}; fill: ${which ? colourOf(side.set) : "none"}`,
        title: `${side.set}, round ${round}${at ? ` at ${timeOfDay(at)} UTC` : ""}: ${duration(value)}`,
      })),
    ),
  );
  chart(holder, {
    name: "Each turn's time per call",
    values: points.map((point) => point.value),
    format: duration,
    labels: roundLabels(rounds),
    marks: (x, y) =>
      points.map(({ share, value, style, title }) =>
        svg("circle", { class: "sample", cx: x(share), cy: y(value), r: 2, style }, svg("title", {}, title)),
      ),
  });
}

function roundsChart(holder, row) {
  const rounds = Object.entries(row.rounds);
  // A threshold of 100% or more has no lower end.
  const band = [row.threshold < 1 ? 1 - row.threshold : Math.min(0.5, row.ratio), 1 + row.threshold];
  chart(holder, {
    name: "The ratio in each round",
    values: [...band, row.ratio, ...Object.values(row.rounds)],
    format: percent,
    labels: roundLabels(Object.keys(row.rounds)),
    marks: (x, y) => [
      svg("rect", { class: "band", x: x(0), width: x(1) - x(0), y: y(band[1]), height: y(band[0]) - y(band[1]) }),
      svg("line", { class: `mean ${row.verdict}`, x1: x(0), x2: x(1), y1: y(row.ratio), y2: y(row.ratio) }),
      rounds.map(([round, ratio], place) =>
        svg("circle", { class: `round ${row.verdict}`, cx: x((place + 0.5) / rounds.length), cy: y(ratio), r: 4 },
          svg("title", {}, `Round ${round}: ${percent(ratio)}`),
        ),
      ),
    ],
  });
}

/** Both axes are logarithmic, so that a steeper line is a higher power. */
function growthChart(holder, sides, { name, place, format }) {
  const sizes = [...new Set(sides.flatMap((side) => side.growth.map(([times]) => times)))].sort((a, b) => a - b);
  const share = (times) => 0.02 + (0.96 * Math.log(times)) / Math.log(sizes.at(-1));
  const pointsOf = (side) => side.growth.filter((point) => point[place] > 0);
  chart(holder, {
    name,
    values: sides.flatMap((side) => pointsOf(side).map((point) => point[place])),
    format,
    labels: sizes.map((times) => [share(times), times.toLocaleString("en")]),
    marks: (x, y) =>
      sides.map((side) => {
        const colour = colourOf(side.set);
        const points = pointsOf(side).map((point) => [x(share(point[0])), y(point[place]), point]);
        return [
          svg("polyline", { points: points.map(([at, up]) => `${at},${up}`).join(" "), style: `stroke: ${colour}; fill: none` }),
          points.map(([cx, cy, point]) =>
            svg("circle", { class: "size", cx, cy, r: 3, style: `fill: ${colour}` },
              svg("title", {}, `${side.set}, ${point[0].toLocaleString("en")} times: ${format(point[place])}`),
            ),
          ),
        ];
      }),
  });
}

function noiseChart(holder) {
  const [first, span] = [DATA.moments[0][0], DATA.moments.at(-1)[0] - DATA.moments[0][0] || 1];
  const style = `fill: ${colourOf(BASELINE)}`;
  chart(holder, {
    name: "How much slower than at its best the baseline ran, through the run",
    values: DATA.moments.map(([, slowness]) => 1 + slowness),
    format: percent,
    labels: [0.1, 0.3, 0.5, 0.7, 0.9].map((share) => [share, timeOfDay(first + share * span)]),
    marks: (x, y) =>
      DATA.moments.map(([at, slowness]) =>
        svg("circle", { class: "sample", cx: x((at - first) / span), cy: y(1 + slowness), r: 2, style }),
      ),
  });
}
