"""The values that pass between the steps of a decision, from the blocker to the verdict."""
