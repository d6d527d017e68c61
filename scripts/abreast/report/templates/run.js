
// What the report's parts need to know of the run.

const BASELINE = DATA.sets[0].name;
const COMPARED = DATA.sets.length > 1;
const VERDICTS = ["slower", "worse", "failed", "faster", "better", "inconclusive", "same", "measured", "skipped"];

const slotOf = (row) => DATA.slots[row.slot];
/** The measures beside time that have changed, or may be worse. */
const newsOf = (row) => row.measures.filter((measure) => measure[4]);
const verdictsOf = (row) => [row.verdict, ...newsOf(row).map((measure) => measure[3])];

function caseLink(row, ...children) {
  return html("a", { href: state.with({ case: row.id }) }, ...children);
}
