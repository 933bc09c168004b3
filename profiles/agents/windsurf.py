"""Windsurf: only its rule files are read."""

from profiles.agents.common import AgentFiles
from profiles.harvest.logs import files_in

FILES = AgentFiles(
    memory=lambda places: files_in([places.home / ".codeium/windsurf/memories"], "*.md"),
    project_memory=(".windsurfrules", ".windsurf/rules/*.md"),
)
