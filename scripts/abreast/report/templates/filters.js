
// The form of filters, whose values live in the address. Each filter gives a row's values for it.

const form = byId("filters");

/** `namesOf` gives the name of a row, or several, of which the search must find one. */
function matching(rows, filters, namesOf) {
  let pattern = null;
  try {
    pattern = new RegExp(state.get("regex"), "i");
  } catch {
    // While one is being typed, or for a pasted name, it is looked for as plain text.
  }
  const text = state.get("regex").trim().toLowerCase();
  const active = Object.entries(filters).map(([name, of]) => [state.get(name), of]).filter(([value]) => value);
  return rows.filter((row) => {
    const found = [namesOf(row)].flat().some((name) => pattern?.test(name) || name.toLowerCase().includes(text));
    return found && active.every(([value, of]) => of(row).includes(value));
  });
}

function showFilters(rows, filters, orders = {}) {
  for (const [name, of] of Object.entries(filters)) {
    const select = form.elements[name];
    // A link from another page may name what this one lacks.
    const values = [...new Set([...rows.flatMap(of), state.get(name)])].filter(Boolean);
    values.sort(orders[name] ?? NATURALLY.compare);
    select.replaceChildren(new Option("all", ""), ...values.map((value) => new Option(value, value)));
    select.value = state.get(name);
    select.parentNode.hidden = values.length < 2 && !select.value;
  }
  if (form.elements.regex.value !== state.get("regex")) form.elements.regex.value = state.get("regex");
}

const noFilters = () => Object.fromEntries([...form.querySelectorAll("[name]")].map(({ name }) => [name, ""]));

form.oninput = ({ target }) => {
  const change = { [target.name]: target.value };
  if (target.name === "regex" && state.get("regex")) state.set(change);
  else state.go(state.with(change));
};
form.onsubmit = (event) => event.preventDefault();
form.onreset = (event) => {
  event.preventDefault();
  state.go(state.with(noFilters()));
};
