"""The `decisis` command."""

import io
import os.path
import sys


def main() -> None:
    # Our packages have common names, so a user's own `service/` on PYTHONPATH must not win.
    sys.path.insert(0, os.path.dirname(__file__))  # noqa: PTH120 (pathlib costs start-up time)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # These two are run all day, and loading the command-line parser would take most of their time.
    if sys.argv[1:2] == ["hook"]:
        from service import hook

        return hook.main(sys.argv[2:])
    if sys.argv[1:] in (["status"], ["status", "--json"]):
        from service.base import status

        return status.main(sys.argv[2:])
    from service.cli import run

    run()


if __name__ == "__main__":
    main()
