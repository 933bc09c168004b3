"""Longer work that the CLI and the daemon share: harvesting, the profile, its benchmark and replay."""
