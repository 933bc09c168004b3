"""Faults in the profile that the person can mend. Each message names the cause."""


class ProfileError(Exception):
    """The profile cannot be read, written or changed as asked."""

    pass
