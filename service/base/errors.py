"""Faults that the person can mend. Each message names the cause."""


class UserError(Exception):
    exit_code = 1


class ConfigError(UserError):
    pass


class NoDaemon(UserError):
    exit_code = 6


class Stopping(UserError):
    """What was pending stays so, and the caller may ask the next daemon."""

    def __init__(self) -> None:
        super().__init__("The Decisis daemon is stopping. Ask again once it is back.")


class Refused(UserError):
    """The daemon said no."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(detail)
        self.status = status
