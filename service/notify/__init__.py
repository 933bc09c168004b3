"""Waking the person: what a notice says, and the ways to deliver it."""
