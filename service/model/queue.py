"""Which model is in use, and asking it within a deadline."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from resolver.consult.consult import Reply, consult, opinion_from
from resolver.consult.prompt import build_prompt
from resolver.types.opinion import ModelInput, Opinion
from service.base.config import DEFAULT_MODEL, ModelSettings
from service.base.threads import in_thread
from service.model.call_queue import CallQueue

if TYPE_CHECKING:
    from service.model.ollama_model import OllamaModel

OFF = "off"


def chosen_model(settings: ModelSettings, override: str | None) -> tuple["OllamaModel | None", bool]:
    """The model to try, and whether the person named it. The default is used only if Ollama has it."""
    name = override or settings.name
    if name == OFF:
        return None, True
    from service.model.ollama_model import OllamaModel  # its libraries take a fifth of a second to import

    model = OllamaModel(
        name or DEFAULT_MODEL,
        settings.host,
        allow_remote=settings.allow_remote,
        timeout=settings.timeout,
        context=settings.context,
    )
    return model, name is not None


def usable_model(settings: ModelSettings, override: str | None) -> "OllamaModel | None":
    """For a command that runs once."""
    model, is_named = chosen_model(settings, override)
    return model if model and (is_named or model.problem() is None) else None


def model_asker(settings: ModelSettings, override: str | None) -> Callable[[ModelInput], Opinion] | None:
    model = usable_model(settings, override)
    return partial(consult, model) if model else None


class ModelQueue:
    """The daemon's local model: follows the config, probes Ollama, and asks for one opinion at a time."""

    def __init__(self, settings: ModelSettings, override: str | None) -> None:
        self.override = override
        self._queue = CallQueue()
        self._adopt(settings)

    def _adopt(self, settings: ModelSettings) -> None:
        self._settings = settings
        self._model, self._is_in_use = chosen_model(settings, self.override)
        self.problem: str | None = None
        self._is_preloaded = False

    @property
    def name(self) -> str | None:
        """None when judgment calls rest on precedents alone."""
        return self._model.name if self._model and self._is_in_use else None

    @property
    def state(self) -> str:
        if self._model is None:
            return "off; working from precedents alone"
        if self.name is None:
            return f"none; working from precedents alone ({self.problem})"
        return (
            f"{self.name}, which is failing, so judgment calls go to you ({self.problem})"
            if self.problem
            else self.name
        )

    async def follow(self, settings: ModelSettings) -> None:
        if settings is not self._settings and settings != self._settings:
            self._adopt(settings)
            await self.probe()

    async def probe(self) -> None:
        """Asks Ollama for the model. Once found it stays in use, so a later failure sends blockers to the person."""
        if model := self._model:
            problem = await in_thread(model.problem)
            if model is self._model:
                self.problem, self._is_in_use = problem, self._is_in_use or problem is None
                # Only once, so that an idle daemon does not keep the model in memory for good.
                if problem is None and not self._is_preloaded:
                    self._is_preloaded = True
                    model.preload()

    async def opinion(self, model_input: ModelInput, *, urgent: bool) -> Opinion:
        """The deadline includes the time in the queue."""
        model = self._model
        if model is None:
            return Opinion(OFF, error="the model was switched off")
        patience = self._settings.timeout * (1 if urgent else 3)

        async def ask() -> Reply:
            return await model.reply(build_prompt(model_input))

        try:
            async with asyncio.timeout(patience + 0.25):
                call = await self._queue.run(ask, urgent=urgent)
        except TimeoutError:
            return Opinion(model.name, error=f"no reply within {patience:g} s")
        return opinion_from(model.name, call.result, model_input)
