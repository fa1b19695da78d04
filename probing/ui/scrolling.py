"""Compared trees scroll together, which takes a script in the browser."""

import streamlit as st

_SCRIPT = """
// When one tree scrolls sideways, the others on the page go to the same share of their width.
if (!window.treesScrollTogether) {
  window.treesScrollTogether = true;
  const TREES = ".tp-tree .tp-scroll";
  const room = (tree) => tree.scrollWidth - tree.clientWidth;
  const placed = new WeakMap(); // where this script last put a tree, whose own event must move no other
  const follow = ({ target }) => {
    if (!target.matches?.(TREES) || !room(target) || placed.get(target) === target.scrollLeft) return;
    placed.delete(target);
    for (const tree of document.querySelectorAll(TREES)) {
      if (tree === target) continue;
      tree.scrollLeft = (room(tree) * target.scrollLeft) / room(target);
      placed.set(tree, tree.scrollLeft);
    }
  };
  document.addEventListener("scroll", follow, true);
}
"""


def scroll_trees_together() -> None:
    st.html(f"<script>{_SCRIPT}</script>", unsafe_allow_javascript=True)
