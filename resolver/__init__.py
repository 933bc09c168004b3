"""The decision itself, free of I/O: assess, retrieve, estimate, consult, gate."""
