"""Rules as data: their form, how they match a command, and the person's own."""
