
// A case's cause: what was found, the search's steps, and a differential flame graph.

const LEAST_FRAME = 0.004; // of the whole graph's width

function textTable(heads, lines) {
  return html("div", { class: "scroll wordy", tabindex: 0 },
    html("table", {},
      html("thead", {}, html("tr", {}, heads.map((head) => html("th", {}, head)))),
      html("tbody", {}, lines.map((line) => html("tr", {}, line.map((cell) => html("td", {}, cell))))),
    ),
  );
}

function treeOf(stacks) {
  const frame = (name) => ({ name, before: 0, after: 0, callees: new Map() });
  const root = frame("all");
  for (const [names, before, after] of stacks) {
    let node = root;
    for (const name of [null, ...names]) {
      if (name !== null) node = node.callees.get(name) ?? node.callees.set(name, frame(name)).get(name);
      node.before += before;
      node.after += after;
    }
  }
  return root;
}

/** A frame is as wide as its time in the target, and as red as the part of that which is new. */
function flame(node, parent, root) {
  const grown = (node.after - node.before) / Math.max(node.after, node.before);
  const colour = `color-mix(in srgb, var(--${grown > 0 ? "slower" : "faster"}) ${Math.abs(grown) * 45}%, var(--panel))`;
  const times = `${node.before ? duration(node.before) : 0} → ${duration(node.after)}`;
  const callees = [...node.callees.values()].filter((each) => each.after > LEAST_FRAME * root.after);
  return html("div", { style: `width: ${(100 * node.after) / parent.after}%` },
    html("span", { title: `${node.name}: ${times}`, style: `background: ${colour}` }, `${node.name}: ${times}`),
    html("div", { class: "callees" }, callees.sort((a, b) => b.after - a.after).map((each) => flame(each, node, root))),
  );
}

function causeOf({ findings, trials, profile, stacks }) {
  const root = treeOf(stacks);
  return [
    html("h3", {}, "Cause"),
    html("ul", { class: "findings" }, findings.map(({ level, what, size, note }) =>
      html("li", {}, `${level}: `, html("code", {}, what), ` ${size} `, html("span", { class: "quiet" }, note)))),
    root.after > 0 && [
      html("h3", {}, "Where the target's time goes"),
      html("p", { class: "quiet small" }, "Each function lies below its caller. Red has grown, and green has shrunk."),
      html("div", { class: "flame" }, flame(root, root, root)),
    ],
    profile.length > 0 && textTable(["Function or operator", "Where, or shapes", "Own time", "How"], profile),
    trials.length > 0 && [html("h3", {}, "The search"), textTable(["Level", "Compared", "Change", "Rounds"], trials)],
  ];
}
