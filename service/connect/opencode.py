"""OpenCode: a plugin, which hands its permission and question events to the hook."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from service.agents.common import json_text
from service.agents.common.connector import Connector, Installed, Remark, Wiring, dig, folder_from, read_text

_SOURCE = Path(__file__).with_name("opencode_plugin.js")
_SIGNATURE = "// Written by `decisis connect opencode`"


class OpenCode(Connector):
    name = "opencode"
    title = "OpenCode"
    program = "opencode"
    variable = "OPENCODE_CONFIG_DIR"
    usual_folder = ".config/opencode"
    file_name = "plugins/decisis.js"
    reach = "Decisis can approve, skip and stop at its prompts, and answer its questions."

    def find_folder(self) -> Path:
        return folder_from(self.variable) or self._global_folder()

    def timeouts(self, wiring: Wiring) -> dict[str, int]:
        return {"plugin": wiring.patience}

    def installed(self, text: str | None) -> list[Installed]:
        if text is None or not text.startswith(_SIGNATURE):
            return []
        found = re.search(r"^const COMMAND = (\[.*\]);\s+const SECONDS = (\d+);", text, re.MULTILINE)
        with suppress(ValueError):
            if found:
                return [Installed("plugin", list(map(str, json.loads(found[1]))), int(found[2]))]
        return [Installed("plugin", [], None)]

    def with_hooks(self, text: str | None, wiring: Wiring) -> str:
        if text and not self.installed(text):
            raise self.refusal("is a plugin that Decisis did not write, and needs another name")
        command = json.dumps(wiring.launcher.words(self.name, wiring.patience))
        source = _SOURCE.read_text(encoding="utf-8").replace("SECONDS = 0;", f"SECONDS = {wiring.patience};")
        return source.replace("COMMAND = [];", f"COMMAND = {command};")

    def without_hooks(self, text: str) -> str | None:
        return None if self.installed(text) else text

    def remarks(self, text: str | None) -> Iterator[Remark]:
        if text and self.installed(text) and '"tool.execute.before"' not in text:
            yield Remark(
                "Its plugin is from an earlier release, and does not say which folder a command runs in.",
                "Run `decisis connect opencode`.",
            )
        yield Remark(
            "Answers in its own terminal are not learned, and `opencode run` rejects before Decisis can reply."
        )
        if self._asks_about_commands():
            yield Remark("Decisis sees what your permission rules ask about, and nothing that they allow.")
        else:
            yield Remark(
                "No global rule makes it ask about commands, so they run unseen unless a project has such a rule.",
                f'Add "permission": {{"bash": "ask", "edit": "ask"}} to {self.folder / "opencode.json"}.',
            )

    def _global_folder(self) -> Path:
        return (folder_from("XDG_CONFIG_HOME") or Path.home() / ".config") / "opencode"

    def _asks_about_commands(self) -> bool:
        for folder in (self.folder, self._global_folder()):
            for name in ("opencode.json", "opencode.jsonc"):
                # It accepts trailing commas.
                source = re.sub(r",(?=\s*[}\]])", "", read_text(folder / name) or "{}")
                with suppress(ValueError):
                    rules = dig(json_text.parse(source, comments=True), "permission")
                    rule = (dig(rules, "bash") or dig(rules, "*")) if isinstance(rules, dict) else rules
                    if "ask" in (rule.values() if isinstance(rule, dict) else [rule]):
                        return True
        return False
