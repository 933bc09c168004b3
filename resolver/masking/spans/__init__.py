"""Finds where the secrets are in a text, for `resolver.masking`. Every finder takes time linear in the text."""
