
// A small chart: marks on a log axis, drawn at the width that they are shown at.

const HEIGHT = 170;
const LETTER = 8; // pixels, at most
const MARGIN = { left: 84, right: 10, top: 8, bottom: 22 };

function logTicks(low, high) {
  const ticks = [];
  if (high / low > 10) {
    for (let power = 10 ** Math.floor(Math.log10(low)); power <= high; power *= 10) {
      ticks.push(...(high / low > 100 ? [1] : [1, 2, 5]).map((each) => each * power));
    }
  } else {
    const power = 10 ** Math.floor(Math.log10((high - low) / 5));
    const step = [1, 2, 5, 10].find((each) => (high - low) / (each * power) <= 5) * power;
    for (let n = Math.ceil(low / step); n * step <= high; n++) ticks.push(n * step);
  }
  return ticks.filter((tick) => low <= tick && tick <= high);
}

/** `marks` draws with the scales. Its x runs from 0 to 1, and `labels` are pairs of x and text. */
function chart(holder, { name, values, format, labels, marks }) {
  const width = holder.clientWidth;
  const [least, most] = [Math.min, Math.max].map((pick) => values.reduce((a, b) => pick(a, b)));
  const room = Math.max(1.01, (most / least) ** 0.06);
  const [low, high] = [least / room, most * room];
  const across = width - MARGIN.left - MARGIN.right;
  const x = (share) => MARGIN.left + share * across;
  const y = (value) =>
    MARGIN.top + ((HEIGHT - MARGIN.top - MARGIN.bottom) * Math.log(high / value)) / Math.log(high / low);
  // Each label stays inside the chart, and gives way to the one before it. A tick marks its place.
  let free = 0;
  const shown = labels.flatMap(([at, text]) => {
    const half = String(text).length * LETTER / 2;
    const middle = Math.min(x(at), width - half);
    if (middle - half < free) return [];
    free = middle + half + LETTER;
    return [
      svg("line", { class: "tick", x1: x(at), x2: x(at), y1: HEIGHT - MARGIN.bottom, y2: HEIGHT - MARGIN.bottom + 5 }),
      svg("text", { class: "label", x: middle, y: HEIGHT - 4, "text-anchor": "middle" }, text),
    ];
  });
  const ticks = [];
  for (const tick of logTicks(low, high)) {
    const last = ticks.at(-1);
    if (!last || (y(last) - y(tick) > 2 * LETTER && format(last) !== format(tick))) ticks.push(tick);
  }
  holder.replaceChildren(
    svg("svg", { width, height: HEIGHT, role: "img", "aria-label": name },
      ticks.map((tick) => [
        svg("line", { class: "grid", x1: x(0), x2: x(1), y1: y(tick), y2: y(tick) }),
        svg("text", { x: x(0) - 6, y: y(tick) + 4, "text-anchor": "end" }, format(tick)),
      ]),
      marks(x, y),
      shown,
    ),
  );
}

function onNewWidth(draw) {
  let drawnWidth = innerWidth;
  addEventListener("resize", () => {
    if (innerWidth !== drawnWidth) draw(); // a phone's height changes as it scrolls
    drawnWidth = innerWidth;
  });
}
