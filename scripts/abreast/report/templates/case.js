
// One case, opened.

function plainTable(heads, lines) {
  const cells = (tag, line) => line.map((cell, n) => html(tag, n ? { class: "number" } : {}, cell ?? "–"));
  return html("div", { class: "scroll", tabindex: 0 },
    html("table", {},
      html("thead", {}, html("tr", {}, cells("th", heads))),
      html("tbody", {}, lines.map((line) => html("tr", {}, cells("td", line)))),
    ),
  );
}

function sourceOf({ file, start, end }) {
  const text = DATA.files[file];
  const own = text.split("\n").slice(start, end).join("\n").trimEnd();
  return [
    own && html("pre", {}, own),
    html("details", {}, html("summary", {}, "All of ", html("code", {}, file)), html("pre", {}, text)),
  ];
}

const copyButton = () => html("button", { type: "button", "data-copy": "" }, "Copy");
const toCopy = (heading, text) => [html("h3", {}, `${heading} `, copyButton()), html("pre", {}, text)];
const step = ({ purpose, command }) =>
  html("div", { class: "command" }, html("p", {}, breakable(purpose), " ", copyButton()), html("pre", {}, command));

function facts(sides, row) {
  const counted = sides.some((side) => side.allocations !== null);
  return [
    plainTable(
      ["Set", "Clock", "Median", "Least", "Middle half", "Samples"],
      sides.flatMap((side) => side.clocks.map((clock) => [setName(side.set), ...clock])),
    ),
    (counted || !row.measures.length) && plainTable(
      ["Set", "First call", "Peak memory", ...(counted ? ["Allocations"] : [])],
      sides.map((side) => [setName(side.set), side.firstCall, side.peak, ...(counted ? [side.allocations] : [])]),
    ),
  ];
}

const GROWTHS = [
  { name: "Time against how many times the input is grown", place: 1, format: duration },
  { name: "Peak memory against how many times the input is grown", place: 2, format: (bytes) => `${+(bytes / 1e6).toPrecision(2)} MB` },
];

let shownCase = null;

function showCase(row) {
  const dialog = byId("case");
  const isAnother = row !== shownCase;
  shownCase = row;
  if (!row) return dialog.close();
  const slot = slotOf(row);
  const sides = [...new Set([BASELINE, row.set])].flatMap((set) => slot.sides.filter((side) => side.set === set));
  const timed = sides.filter((side) => side.clocks.length);
  const sampled = timed.filter((side) => side.samples[row.clock]);
  const sources = new Map(sides.filter((side) => side.source).map(({ source }) => [source.file, source]));
  const [samples, rounds] = [html("div"), html("div")];
  const grown = sides.filter((side) => side.growth.length);
  const isLarger = row.measures.some(({ verdict }) => verdict === "worse");
  const growths = (grown.length ? GROWTHS.slice(0, 1 + isLarger) : []).map((each) => [html("div"), each]);
  const paired = row.ratio && Object.keys(row.rounds).length > 0;
  byId("case-name").replaceChildren(caseName(slot));
  byId("case-body").replaceChildren(html("div", {},
    html("p", { class: "quiet" }, breakable(`${slot.title} · ${row.where}`)),
    html("p", { class: "outcome" }, html("b", { class: row.verdict }, row.standing.startsWith(row.verdict) ? row.standing : `${row.verdict}, ${row.standing}`), row.change && " · ", changeOf(row), " ", html("span", { class: "quiet" }, row.times)),
    newsOf(row).map(({ name, values, verdict, standing }) => html("p", { class: "news" }, html("b", { class: verdict }, standing), ` · ${name} `, html("span", {}, values))),
    row.note && html("p", { class: "caution" }, breakable(row.note)),
    row.steps.map(step),
    row.measures.length > 0 && textTable(
      ["Measure", "Values", "Change", "Verdict"],
      row.measures.map(({ name, values, change, verdict, standing }) => [name, values, change, html("span", { class: verdict }, standing)]),
    ),
    sides.filter((side) => side.log).map(({ set, log }) =>
      html("details", { open: "" }, html("summary", {}, `${set}, from `, html("code", {}, log[0])), html("pre", {}, DATA.logs[log[1]]))),
    Object.hasOwn(DATA.causes, row.id) && DATA.causes[row.id].map(causeOf),
    growths.map(([holder, { name }]) => [
      html("h3", {}, name),
      html("p", { class: "legend small" }, grown.map((side) => html("span", {}, setName(side.set)))),
      holder,
    ]),
    sampled.length > 0 && [
      html("h3", {}, `Each turn's ${row.clock} time per call, round by round`),
      html("p", { class: "legend small" }, sampled.map((side) => html("span", {}, setName(side.set)))),
      samples,
    ],
    paired && [
      html("h3", {}, "The change in each round"),
      html("p", { class: "quiet small" }, "Each round has fresh processes. The line is the verdict's ratio, and the band its threshold."),
      rounds,
    ],
    timed.length > 0 && facts(timed, row),
    sources.size > 0 && [html("h3", {}, "Source"), [...sources.values()].map(sourceOf)],
    slot.toKeep && toCopy("To keep this input", slot.toKeep),
    slot.command && toCopy("Run only this case", slot.command),
  ));
  if (!dialog.open) dialog.showModal();
  if (isAnother) dialog.scrollTop = 0;
  dialog.style.scrollPaddingTop = `${dialog.firstElementChild.offsetHeight + 8}px`; // its header would hide the focus
  if (sampled.length) samplesChart(samples, sampled.map((side) => ({ set: side.set, samples: side.samples[row.clock] })));
  for (const [holder, each] of growths) growthChart(holder, grown, each);
  if (paired) roundsChart(rounds, row);
}
