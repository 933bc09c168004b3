"""Runs past answers through the resolver again, to measure it."""
