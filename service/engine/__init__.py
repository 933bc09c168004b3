"""The resolver joined to the ledger and the config. The daemon and the CLI both decide through it."""
