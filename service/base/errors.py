"""Faults that the person can mend. Each message names the cause."""


class UserError(Exception):
    """A fault that is shown to the person as its message alone, with no traceback."""

    exit_code = 1


class ConfigError(UserError):
    """The config cannot be read, or holds something invalid."""

    pass


class NoDaemon(UserError):
    """The daemon cannot be reached."""

    exit_code = 6


class Stopping(UserError):
    """The daemon is shutting down. Pending blockers stay pending, and the caller may ask again after a restart."""

    def __init__(self) -> None:
        super().__init__("The Decisis daemon is stopping. Ask again once it is back.")


class Refused(UserError):
    """The daemon answered a request with an error."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(detail)
        self.status = status
