"""First steps, and finding out what is wrong: `init` and `doctor`."""
