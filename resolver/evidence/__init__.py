"""The retrieve and estimate steps: which precedents bear on a blocker, and the odds that they give."""
