"""The consult step: asking the local model about a judgment call, and checking its reply."""
