"""The gate step: whether to answer, or to ask the person."""
