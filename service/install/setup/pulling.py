"""Has Ollama download a model."""

import json
from collections.abc import Iterator

import httpx
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn, TimeRemainingColumn, TransferSpeedColumn

from service.base.display import visible
from service.base.errors import UserError
from service.model.ollama_model import OllamaModel

# Ollama says nothing while it verifies a file of several gigabytes.
_SILENCE = httpx.Timeout(600, connect=5)


def pull(model: OllamaModel) -> None:
    columns = (BarColumn(), DownloadColumn(), TransferSpeedColumn(), TimeRemainingColumn())
    with Progress(TextColumn("{task.description}", markup=False), *columns, console=Console(stderr=True)) as bar:
        task = bar.add_task(visible(model.name), total=None)
        for done, total in _progress(model):
            bar.update(task, completed=done, total=total)


def _progress(model: OllamaModel) -> Iterator[tuple[int, int]]:
    """Bytes fetched and bytes in all, summed over the model's files."""
    files: dict[str, tuple[int, int]] = {}
    # Not the `ollama` client, which would send OLLAMA_API_KEY along.
    url, request = f"{model.permitted_url()}/api/pull", {"model": model.name}
    try:
        with httpx.stream("POST", url, json=request, timeout=_SILENCE, trust_env=False) as response:
            for report in map(json.loads, filter(None, response.iter_lines())):
                if report.get("error"):
                    raise _failure(model, str(report["error"])[:300].strip())
                if report.get("status") == "success":
                    return
                if report.get("total"):
                    files[report.get("digest")] = (int(report.get("completed", 0)), int(report["total"]))
                    yield sum(done for done, _ in files.values()), sum(total for _, total in files.values())
    except httpx.HTTPError as error:
        raise _failure(model, f"the connection to Ollama broke ({type(error).__name__})") from error
    except (ValueError, AttributeError, TypeError) as error:
        raise _failure(model, "the server did not reply as Ollama does") from error
    raise _failure(model, "Ollama stopped before the end")


def _failure(model: OllamaModel, cause: str) -> UserError:
    return UserError(f"{model.name} was not pulled: {cause}. `ollama pull {model.name}` goes on where it stopped.")
