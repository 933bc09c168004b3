"""What can go wrong with the ledger. Each message is fit to show."""


class LedgerError(Exception):
    """The ledger cannot be opened, read or written."""


class HistoryError(Exception):
    """A history file has a fault. The message names the line."""


class NotFound(Exception):
    pass


class Conflict(Exception):
    """The row is not in a state that allows this."""


class BadAnswer(Exception):
    """The answer does not fit the blocker."""
