"""The `decisis` command."""

import gc
import io
import os
import sys


def main() -> None:
    # Our packages have common names, so a user's own `service/` on PYTHONPATH must not win.
    sys.path.insert(0, os.path.dirname(__file__))  # noqa: PTH120 (pathlib costs start-up time)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # These two are run all day, and loading the command-line parser would take most of their time.
    if sys.argv[1:2] == ["hook"]:
        # Collecting garbage, and taking the modules apart at the end, would take a fifth of the hook's time.
        gc.disable()
        from service import hook

        hook.main(sys.argv[2:])
        if "--help" in sys.argv:
            return None
        sys.stdout.flush()
        os._exit(0)
    if sys.argv[1:] in (["status"], ["status", "--json"]):
        from service.base import status

        return status.main(sys.argv[2:])
    from service.cli import run

    run()


if __name__ == "__main__":
    main()
