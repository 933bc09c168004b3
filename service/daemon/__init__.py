"""The running daemon: pending blockers, waiting hooks and scheduled jobs."""
