"""Which working tree, repository and branch a folder belongs to. The code is in the hook, which must be one file."""

from service.hook import workplace

__all__ = ["workplace"]
