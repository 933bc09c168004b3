"""Reads PowerShell and cmd. Each command is judged as the POSIX command that does the same."""
