"""What can go wrong with the ledger. Each message is fit to show."""


class LedgerError(Exception):
    """The ledger cannot be opened, read or written."""


class HistoryError(Exception):
    """A history file has a fault. The message names the line."""


class DamagedRow(LedgerError):
    """A row of the ledger cannot be read."""

    def __init__(self, ledger: object) -> None:
        super().__init__(f"The ledger {ledger} has a damaged row. Run `decisis restore`.")


class NotFound(Exception):
    """No row has the id that was asked for."""


class Conflict(Exception):
    """The row is not in a state that allows this."""


class BadAnswer(Exception):
    """The answer does not fit the blocker."""
