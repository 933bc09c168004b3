"""The daemon, its HTTP API, notifications and the command line."""
