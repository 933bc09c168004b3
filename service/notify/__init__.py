"""Waking the person: what a notice says (`notice`), when it is sent (`policy`), and the notifiers that deliver it.

To add a notifier, add one module here that sets `NOTIFIER` to a subclass of `notifier.Notifier`.
"""
