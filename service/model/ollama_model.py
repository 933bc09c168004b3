"""A model served by Ollama, held to the promise that nothing leaves the machine."""

import asyncio
import ipaddress
import os
import threading
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any, TypeVar
from urllib.parse import urlsplit

import httpx

from resolver.consult import ModelError, Reply, Token
from resolver.prompt import Prompt
from service.model.ollama_transport import GuardedTransport


@contextmanager
def _without_network_settings() -> Iterator[None]:
    names = [name for name in os.environ if name == "OLLAMA_HOST" or name.lower().endswith("_proxy")]
    hidden = {name: os.environ.pop(name) for name in names}
    try:
        yield
    finally:
        os.environ.update(hidden)


# Importing it builds a default client, which raises on a SOCKS proxy or a mistyped OLLAMA_HOST.
with _without_network_settings():
    import ollama

_Result = TypeVar("_Result")

_DEFAULT_PORT = 11434
_CHECK_SECONDS = 1.8
# No tokenizer packs more into a token on average, so a longer prompt need not be sent to be refused.
_MOST_CHARACTERS_PER_TOKEN = 6


class OllamaModel:
    """Implements `resolver.consult.Model`. It keeps no connection, so threads can share it."""

    def __init__(
        self,
        name: str,
        host: str | None = None,
        *,
        allow_remote: bool = False,
        timeout: float = 20.0,
        context: int = 4096,
    ) -> None:
        self.name = name
        self._host = (host or os.environ.get("OLLAMA_HOST", "")).strip().strip("\"'")
        self._allow_remote = allow_remote
        self._timeout = timeout
        self._context = context

    def complete(self, prompt: Prompt) -> Reply:
        if len(prompt.system) + len(prompt.user) > self._context * _MOST_CHARACTERS_PER_TOKEN:
            raise self._too_long()
        response = self._within(self._timeout, lambda url: self._chat(url, prompt))
        # A server too old to know `truncate` cuts the prompt to fill the context exactly.
        if (response.prompt_eval_count or 0) + prompt.reply_tokens > self._context:
            raise self._too_long()
        if response.done_reason == "length":
            raise ModelError("the model did not finish its reply")
        tokens = (
            Token(token.token, tuple((other.token, other.logprob) for other in token.top_logprobs or ()))
            for token in response.logprobs or ()
        )
        return Reply(response.message.content or "", tuple(tokens))

    def problem(self) -> str | None:
        """Why the model cannot be used and how to fix that, or None. Takes two seconds at most."""
        try:
            if self._within(_CHECK_SECONDS, self._is_listed) is False:
                raise self._not_pulled()
        except ModelError as error:
            return str(error)
        return None

    def can_be_pulled(self) -> bool:
        """Whether Ollama runs, and lacks only the model."""
        try:
            return self._within(_CHECK_SECONDS, self._is_listed) is False
        except ModelError:
            return False

    async def _chat(self, url: str, prompt: Prompt) -> ollama.ChatResponse:
        # When the list cannot vouch for the model, the `:local` suffix makes Ollama itself refuse to relay.
        name = self.name if await self._is_listed(url) else f"{_with_tag(self.name)}:local"
        client = ollama.AsyncClient(url, transport=GuardedTransport(), follow_redirects=False, trust_env=False)
        try:
            return await client.chat(
                name,
                [{"role": "system", "content": prompt.system}, {"role": "user", "content": prompt.user}],
                format=prompt.schema,
                think=False,
                logprobs=True,
                top_logprobs=20,
                options={"temperature": 0, "seed": 0, "num_ctx": self._context, "num_predict": prompt.reply_tokens},
                keep_alive="30m",
            )
        finally:
            await client.close()  # type: ignore[no-untyped-call]

    async def _is_listed(self, url: str) -> bool | None:
        """Whether the server has the model, or None if it gives no list. Raises if it would relay."""
        # Raw, because the client drops `remote_host` from the list.
        async with httpx.AsyncClient(transport=GuardedTransport(), timeout=None, trust_env=False) as http:
            response = await http.get(f"{url}/api/tags")
        try:
            models: list[dict[str, Any]] = response.raise_for_status().json()["models"] or []
            ours = [model for model in models if _same_model(model.get("name") or model["model"], self.name)]
        except (httpx.HTTPStatusError, ValueError, LookupError, TypeError, AttributeError):
            return None
        if any(model.get("remote_host") or model.get("remote_model") for model in ours):
            raise ModelError(f"Ollama relays {self.name} to another machine. Choose a model that runs locally.")
        return bool(ours)

    def _within(self, seconds: float, call: Callable[[str], Awaitable[_Result]]) -> _Result:
        """Runs a call under one deadline. httpx's time-outs are per read, so a trickling server would outlast them."""
        url = self.permitted_url()
        outcome: Future[_Result] = Future()

        async def run() -> None:
            try:
                outcome.set_result(await asyncio.wait_for(call(url), seconds))
            except Exception as error:
                outcome.set_exception(error)

        # A thread of its own, so that the caller may or may not have an event loop.
        threading.Thread(target=lambda: asyncio.run(run()), name="ollama", daemon=True).start()
        try:
            return outcome.result(seconds + 0.1)
        except ModelError:
            raise
        except Exception as error:
            raise self._explain(error, url, seconds) from error

    def permitted_url(self) -> str:
        if self.name.lower().endswith((":cloud", "-cloud")):
            raise ModelError(f"{self.name} is a cloud model. Choose a model that runs locally.")
        try:
            url, is_loopback = _parse_host(self._host)
        except ValueError:
            raise ModelError("Ollama's address is not valid. Set OLLAMA_HOST to one like 127.0.0.1:11434.") from None
        if not is_loopback and not self._allow_remote:
            raise ModelError(
                f"Ollama at {url} is not on this machine's loopback, so nothing is sent to it. "
                "Use 127.0.0.1, or set `allow_remote = true` under [model] in config.toml."
            )
        return url

    def _explain(self, error: Exception, url: str, seconds: float) -> ModelError:
        if isinstance(error, TimeoutError):
            return ModelError(f"Ollama at {url} did not reply within {seconds:g} s. It may be busy or stuck.")
        if isinstance(error, ConnectionError | httpx.ConnectError):
            return ModelError(f"Ollama is not running at {url}. Install it, and start it with `ollama serve`.")
        if isinstance(error, ollama.ResponseError):
            if error.status_code == 404:
                return self._not_pulled()
            if error.status_code == 400 and "context" in str(error.error):
                return self._too_long()
            return ModelError(f"Ollama replied with status {error.status_code}: {str(error.error)[:200]}")
        return ModelError(f"The server at {url} did not reply as Ollama does ({type(error).__name__}).")

    def _not_pulled(self) -> ModelError:
        return ModelError(f"Ollama does not have {self.name}. Fetch it with `ollama pull {self.name}`.")

    def _too_long(self) -> ModelError:
        return ModelError(f"The request is too long for the model's context of {self._context} tokens.")


def _parse_host(host: str) -> tuple[str, bool]:
    """The URL that an OLLAMA_HOST value means, and whether it is loopback. No name is looked up."""
    has_scheme = "://" in host
    if host in ("::", "::1"):
        host = f"[{host}]"
    parts = urlsplit(host if has_scheme else f"http://{host}")
    if parts.scheme not in ("http", "https") or parts.username is not None:
        raise ValueError(host)
    port = parts.port or ({"http": 80, "https": 443}[parts.scheme] if has_scheme else _DEFAULT_PORT)
    name = parts.hostname or "127.0.0.1"
    # A server told to listen on every address is reached on loopback.
    name = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(name, name)
    try:
        is_loopback = ipaddress.ip_address(name).is_loopback
    except ValueError:
        is_loopback = name == "localhost"
    address = f"[{name}]" if ":" in name else name
    return f"{parts.scheme}://{address}:{port}{parts.path.rstrip('/')}", is_loopback


def _with_tag(name: str) -> str:
    name = name.removesuffix(":local")
    return name if ":" in name.rpartition("/")[2] else f"{name}:latest"


def _same_model(listed: str, wanted: str) -> bool:
    short = wanted.lower().removeprefix("registry.ollama.ai/").removeprefix("library/")
    return _with_tag(listed.lower()) == _with_tag(short)
