"""Reading what a command is given."""

import json
import sys
from pathlib import Path
from typing import Any

from service.base.errors import UserError


def json_in(file: Path) -> Any:
    """Reads JSON from a file, or from standard input for `-`."""
    try:
        return json.loads(sys.stdin.read() if str(file) == "-" else file.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise UserError(f"{file} cannot be read as JSON: {error}.") from error
