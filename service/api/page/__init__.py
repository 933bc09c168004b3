"""The local page: its files, and signing in to it."""
