from tests.service.conftest import app, cli, history

__all__ = ["app", "cli", "history"]
