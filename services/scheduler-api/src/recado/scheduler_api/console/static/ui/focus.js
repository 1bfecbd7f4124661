// Keeps the keyboard's place when what has the focus is removed. A browser would drop it to the
// top of the page.

const CONTROLS = "a, button, input, select, textarea, summary";

/** Returns a function that focuses `node`, or whatever then stands nearest to where it was. */
export function placeOf(node) {
  const trail = [];
  for (let step = node; step?.parentElement?.closest("#app"); step = step.parentElement) {
    trail.push([step.parentElement, [...step.parentElement.children].indexOf(step)]);
  }
  return () => {
    const nearby = trail.flatMap(([parent, at]) => [parent.children[Math.min(at, parent.children.length - 1)], parent]);
    // A row or a group takes the focus, not a button in it, which a held Enter would press too.
    const groups = nearby.filter((other) => other && !other.matches(CONTROLS));
    [node, ...groups, document.querySelector("main")].some(takesFocus);
  };
}

function takesFocus(node) {
  if (!node?.isConnected || node === document.body) return false;
  if (node.tabIndex < 0) node.tabIndex = -1;
  node.focus({ preventScroll: true });
  return document.activeElement === node;
}

export function keepFocus() {
  let last;
  addEventListener("focusin", ({ target }) => (last = { node: target, restore: placeOf(target) }));
  // Someone who clicks on the empty page has put the focus there on purpose.
  addEventListener("pointerdown", ({ target }) => last?.node.contains(target) || (last = undefined));
  const mend = () => last && !last.node.isConnected && document.activeElement === document.body && last.restore();
  new MutationObserver(mend).observe(document.body, { childList: true, subtree: true });
}
