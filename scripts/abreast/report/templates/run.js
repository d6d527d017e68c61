
// What the report's parts need to know of the run.

const BASELINE = DATA.sets[0].name;
const COMPARED = DATA.sets.length > 1;
const VERDICTS = ["slower", "worse", "failed", "faster", "better", "inconclusive", "same", "measured", "skipped"];
/** The filter also has the sections of the answer, which come last. */
const rankOf = (label) => (VERDICTS.indexOf(label) + 1 || VERDICTS.length + 1) - 1;

const slotOf = (row) => DATA.slots[row.slot];
/** The measures beside time that have changed, or may be worse. */
const newsOf = (row) => row.measures.filter((measure) => measure.isNews);

/** A long change may break before its interval or its remark, and nowhere else. */
const changeOf = (row) => row.change.split(/ (?=[[(])/).map((part, n) => [n > 0 && " ", html("span", { class: "part" }, part)]);

function caseLink(row, ...children) {
  return html("a", { href: state.with({ case: row.id }), "data-open": row.id }, ...children);
}
