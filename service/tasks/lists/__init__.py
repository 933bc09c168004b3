"""Imports the agents' allow, ask and deny lists, and the limits in their instruction files, into the config."""
