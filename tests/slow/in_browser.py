"""What the tests of both pages ask a browser."""

PHONE = {"viewport": {"width": 360, "height": 700}}

# The words that a line's end cuts in two.
SPLIT_WORDS = """() => {
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  const split = [];
  while (texts.nextNode()) {
    const text = texts.currentNode;
    if (text.parentNode.closest("pre, script")) continue;
    for (const word of text.data.matchAll(/[a-z]+/gi)) {
      const range = new Range();
      range.setStart(text, word.index);
      range.setEnd(text, word.index + word[0].length);
      if (new Set([...range.getClientRects()].map((box) => box.top)).size > 1) split.push(word[0]);
    }
  }
  return split;
}"""

# The labels that touch another of the same chart, or leave their drawing.
OVERLAPS = """(selector) => {
  const labels = [...document.querySelectorAll(selector)];
  const box = (each) => each.getBoundingClientRect();
  const touch = (a, b) => a.left < b.right && b.left < a.right
    && a.top < b.bottom && b.top < a.bottom;
  const leaves = (a, b) => a.left < b.left - 1 || a.right > b.right + 1;
  return labels
    .filter((a) => (a.closest("svg") && leaves(box(a), box(a.closest("svg"))))
      || labels.some((b) => a !== b && a.parentNode === b.parentNode && touch(box(a), box(b))))
    .map((each) => each.textContent);
}"""
