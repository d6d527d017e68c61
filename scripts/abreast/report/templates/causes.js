
// A case's cause: what was found, the search's steps, and a differential flame graph.

const LEAST_FRAME = 0.004; // of the whole graph's width

function textTable(heads, lines) {
  return html("div", { class: "scroll wordy", tabindex: 0 },
    html("table", {},
      html("thead", {}, html("tr", {}, heads.map((head) => html("th", {}, head)))),
      html("tbody", {}, lines.map((line) => html("tr", {}, line.map((cell, n) => html("td", { "data-head": heads[n] }, cell instanceof Node ? cell : breakable(cell)))))),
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

const timesOf = (node) => `${node.name}: ${node.before ? duration(node.before) : 0} → ${duration(node.after)}`;

/** A frame is as wide as its time in the target, and as red as the part of that which is new. */
function flame(node, parent, root, choose) {
  const grown = (node.after - node.before) / Math.max(node.after, node.before);
  const colour = `color-mix(in srgb, var(--${grown > 0 ? "slower" : "faster"}) ${Math.abs(grown) * 45}%, var(--panel))`;
  const callees = [...node.callees.values()].filter((each) => each.after > LEAST_FRAME * root.after);
  const button = html("button", { type: "button", title: timesOf(node), style: `background: ${colour}` }, timesOf(node));
  button.onclick = () => choose(node);
  return html("div", { style: `width: ${(100 * node.after) / parent.after}%` },
    button,
    html("div", { class: "callees" }, callees.sort((a, b) => b.after - a.after).map((each) => flame(each, node, root, choose))),
  );
}

/** Choosing a frame widens it and spells it out. Choosing it again goes back to the whole. */
function flameGraph(root) {
  const [graph, chosen] = [html("div", { class: "flame" }), html("p", { class: "small frame", "aria-live": "polite" })];
  function show(top) {
    chosen.textContent = timesOf(top);
    graph.replaceChildren(flame(top, top, top, (node) => {
      show(node === top ? root : node);
      graph.querySelector("button").focus();
    }));
  }
  show(root);
  return [chosen, graph];
}

/** Shows the cause of one measure's growth. */
function causeOf({ subject, findings, trials, profiles, stacks }) {
  const root = treeOf(stacks);
  return html("section", { class: "explained" },
    html("h3", {}, `Cause of ${subject}`),
    html("ul", { class: "findings" }, findings.map(({ level, what, size, note, found }) =>
      html("li", found ? {} : { class: "quiet" }, `${level}: `, what && html(found ? "code" : "i", {}, breakable(what)), ` ${size} `, html("span", { class: "quiet" }, breakable(note))))),
    root.after > 0 && [
      html("h4", {}, "Where the target's time goes"),
      html("p", { class: "quiet small" }, "Each function lies below its caller. Red has grown, and green has shrunk. Choose one to widen it, and again to go back."),
      flameGraph(root),
    ],
    profiles.length > 0 && html("details", {},
      html("summary", {}, "The profile"),
      profiles.length > 1 && html("p", { class: "quiet small" }, "Each table divides up the same call in another way, so do not add them together."),
      profiles.map(([heads, lines]) => textTable(heads, lines)),
    ),
    trials.length > 0 && html("details", {}, html("summary", {}, "The search"), textTable(["Level", "Compared", "Change", "Rounds"], trials)),
  );
}
