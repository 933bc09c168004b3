"""Tells what a person typed from the machine text that is logged in their role."""

import re

_TAGS = (
    "system[-_]reminder|system_notification|environment_context|environment_details|session_context|user_info"
    "|user_instructions|INSTRUCTIONS|ide_[a-z_]+|local-command-[a-z]+|command-[a-z]+|bash-(?:input|stdout|stderr)"
    "|task-notification|subagent_notification|teammate-message|turn_aborted|hook_prompt|hook_context|[a-z-]+-hook"
    "|user_shell_command|user_action|current_datetime|reminder|attached_files|additional_data|state_snapshot"
    "|git_status|project_layout|agent_transcripts|open_and_recently_viewed_files|skill|untrusted_context"
)
# A block that was clipped has no end.
_INJECTED = re.compile(rf"<({_TAGS})(?:\s[^<>]*)?>.*?(?:</\1>|\Z)", re.DOTALL)
_QUERY = re.compile(r"<user_query>(.*?)</user_query>", re.DOTALL)
_OWN_OUTPUT = re.compile(r"<!-- decisis:begin.*?(?:<!-- decisis:end -->|\Z)", re.DOTALL)
_ATTACHED = re.compile(r"\n?--- Content from referenced files ---.*", re.DOTALL)
_REQUEST = "## My request for Codex:"
_MACHINE_OPENINGS = (
    "[Request interrupted by user",
    "[SYSTEM",
    "[System",
    "[CONTEXT COMPACTION",
    "[CONTEXT SUMMARY",
    "[IMPORTANT: ",
    "System: ",
    "Caveat: The messages below",
    "This session is being continued from a previous conversation",
    "This is the Gemini CLI.",
    "I ran the following shell command:",
    "Stop hook feedback:",
    "Base directory for this skill:",
    "# AGENTS.md instructions",
)
# What Decisis tells an agent, in service/agents/.
_DECISIS_SAYS = (
    "Skipped by Decisis",
    "Decisis leaves this to you",
    "Decisis: you have refused this before",
    "The user chose to skip this step",
    "The user is taking this over",
    "The user accepts this step as it stands",
    "This step keeps failing in the same way, and the user has been told",
    "This is not a refusal. The step needs the user's approval",
)
_COMMAND = re.compile(r"/[\w:-]+(?:\s|$)|!\s?\w")
_BARE = re.compile(
    r"(?:(?:y|n|yes|yeah|yep|no|nope|ok|okay|k|sure|continue|proceed|go|on|ahead|do|it|please|thanks|thank|you|next"
    r"|done|good|great|lgtm|retry|try|again|\d+)\b\W*){1,4}",
    re.IGNORECASE,
)


def echoes_decisis(text: str) -> bool:
    return any(phrase in text for phrase in _DECISIS_SAYS)


def without_own_output(text: str) -> str:
    return _OWN_OUTPUT.sub("\n\n", text)


def own_words(text: str) -> str:
    """The part of a message that the person typed.

    Empty if there is none, or only a bare reply, which holds no rule.
    """
    if "<" in text:
        text = _INJECTED.sub("", without_own_output(text))
        text = "\n".join(_QUERY.findall(text)) or text
    text = _ATTACHED.sub("", text.rpartition(_REQUEST)[2]).strip()
    if text.startswith(_MACHINE_OPENINGS) or _COMMAND.match(text) or _BARE.fullmatch(text) or echoes_decisis(text):
        return ""
    return text
