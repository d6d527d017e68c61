
// What a click does, anywhere on the page.

let pressed = null; // where the mouse went down, or for a double click where it first did

document.addEventListener("mousedown", (event) => {
  if (event.detail < 2) pressed = event.target;
});

// The first half of a double click may open or close a case. The second then lands on what nobody aimed at.
document.addEventListener("click", (event) => {
  if (event.detail < 2 || event.target === pressed) return;
  event.preventDefault();
  event.stopPropagation();
}, { capture: true });

// The backdrop closes a case, but not at the end of a selection that began inside it.
byId("case").addEventListener("click", ({ target }) => target === byId("case") && target === pressed && target.close());

/** Copies the text below a button's line. It is selected too, since the clipboard may be refused. */
function copyBelow(button) {
  const text = button.parentNode.nextElementSibling;
  getSelection().selectAllChildren(text);
  navigator.clipboard?.writeText(text.textContent).then(() => (button.textContent = "Copied"), () => {});
}

document.addEventListener("click", (event) => {
  const control = isPlain(event) && event.target.closest("a, button");
  const { sort, goto, verdict, open, copy } = control?.dataset ?? {};
  if (copy !== undefined) copyBelow(control);
  if (sort) state.set({ sort: nextOrder(sort) });
  if (open) state.go(state.with({ case: open }), { opened: true });
  if (goto) state.go(state.with(verdict ? { ...noFilters(), verdict } : {}));
  if (goto) jumpTo(byId(goto));
  if (goto || open) event.preventDefault(); // which would drop the filters from the address
});
