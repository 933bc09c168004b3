"""Variables that change what a command does."""

import re

from resolver.assess.places import locate
from resolver.assess.rulebook.arguments import Word
from resolver.assess.shell.signs import (
    chooses_mode,
    holds_installed_programs,
    is_production,
    is_weighty_flag,
    names_a_secret,
    without_credentials,
)
from resolver.assess.shell.state import Shell
from resolver.assess.shell.words import joined
from resolver.types.action import Action

# Their value is a command that some program will run.
_COMMANDS = re.compile(
    r"(\w+_)?(PAGER|EDITOR|ASKPASS)|VISUAL|BROWSER|PROMPT_COMMAND|LESSOPEN|LESSCLOSE|RSYNC_RSH|GIT_EXTERNAL_DIFF"
    r"|GIT_SSH(_COMMAND)?|GIT_PROXY_COMMAND"
)
_HARMLESS_COMMANDS = frozenset({"", "cat", "true", ":", "less", "more", "/bin/true", "/usr/bin/true"})
# They make programs load other code or other settings.
_LOADING = re.compile(
    r"(LD|DYLD)_\w+|PATH|CDPATH|IFS|ENV|BASH_ENV|SHELL|SHELLOPTS|PS4|HOME|ZDOTDIR|XDG_CONFIG_HOME|GLOBIGNORE"
    r"|PYTHON(PATH|HOME|STARTUP|BREAKPOINT)|PYTEST_(PLUGINS|ADDOPTS)|NODE_(OPTIONS|PATH)|RUBY(OPT|LIB)|PERL5?(OPT|LIB)"
    r"|_?JAVA_(TOOL_)?OPTIONS|CLASSPATH|GOFLAGS|GOPROXY|RUSTC(_\w*WRAPPER)?|CARGO_TARGET_\w+_RUNNER|CC|CXX|MAKEF\w+"
    r"|GIT_(CONFIG\w*|DIR|WORK_TREE|INDEX_FILE|EXEC_PATH|TEMPLATE_DIR|SSL_NO_VERIFY)|TAR_OPTIONS|RIPGREP_CONFIG_PATH"
    r"|(?i:npm_config_\w+|(https?|all)_proxy)|(PIP|UV)_\w*INDEX\w*|NODE_TLS_REJECT_UNAUTHORIZED|HUSKY|SKIP|HISTFILE"
    r"|LESS(KEY\w*)?|MANOPT|ZIPOPT|UNZIP(OPT)?|GREP_OPTIONS|AWK(LIB)?PATH|GCONV_PATH|CURL_HOME|(WGET|ACK)RC"
    r"|BAT_(CONFIG_\w+|OPTS)|PYTHONUSERBASE|PARALLEL|(MAVEN|GRADLE)_OPTS|GIT_(TRACE\w*|\w*OBJECT_DIRECTOR\w+)"
    r"|TMPDIR|TMP|TEMP|LEFTHOOK(_EXCLUDE)?|OVERCOMMIT_DISABLE|(\w+_)?(SKIP|NO)_HOOKS"
)
_SEARCH_PATHS = frozenset({"PYTHONPATH", "NODE_PATH", "RUBYLIB", "PERL5LIB", "CLASSPATH"})
# They choose the account, cluster, database or stage that a command acts on.
_AIMING = re.compile(
    r"(\w+_)?(ENV|ENVIRONMENT|STAGE|PROFILE|CONTEXT|NAMESPACE|CLUSTER|HOST|URL|URI|ADDR|ENDPOINT|SERVER|WORKSPACE"
    r"|PROJECT|ACCOUNT|SUBSCRIPTION|REGION|DATABASE|DB|DB_NAME|DSN|REPO|APP|TARGET|(DATABASE|PROJECT|ACCOUNT|TENANT)_(NAME|ID)"
    r"|TENANT|BUCKET|SCHEMA|STACK|SETTINGS_MODULE|PROFILES_ACTIVE)|KUBECONFIG|PG(HOST|HOSTADDR|PORT|DATABASE|SERVICE)"
    r"|(\w+_)?(HOSTNAME|HOSTS|BROKERS?|SERVERS)|(?i:\w*connection_?strings?\w*|\w+_ur[li])|TF_ACC|GOBIN"
)
_EVERYDAY_STAGES = frozenset({"test", "testing", "dev", "development", "local", "ci"})
_FRESH_ID = re.compile(r"\$\(uuidgen\b|[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$", re.IGNORECASE)
# They change only how a program reports, or how fast it runs.
_HARMLESS = re.compile(
    r"CI|TERM|TZ|LANG(UAGE)?|LC_\w+|COLUMNS|LINES|PORT|CGO_ENABLED|GO(OS|ARCH|MAXPROCS|CACHE|TRACEBACK)|DO_NOT_TRACK"
    r"|PYTHON(UNBUFFERED|DONTWRITEBYTECODE|IOENCODING|UTF8|WARNINGS|HASHSEED|FAULTHANDLER)|MPLBACKEND|DISPLAY"
    r"|DEBIAN_FRONTEND|CUDA_VISIBLE_DEVICES|CLICOLOR\w*|GIT_(AUTHOR|COMMITTER)_\w+|GIT_TERMINAL_PROMPT|\w*LOG_?LEVEL"
    r"|(\w+_)?(COLOU?RS?|DEBUG|VERBOSE|VERBOSITY|QUIET|LOG|LOG_FORMAT|TRACE|BACKTRACE|WARNINGS|PROGRESS|TIMEOUT|TTY"
    r"|THREADS|JOBS|WORKERS|PARALLELISM|HEADLESS|TELEMETRY\w*)",
    re.IGNORECASE,
)


def assign(shell: Shell, name: str, words: tuple[Word, ...], text: str, *, exported: bool) -> None:
    shell.variables[name] = words
    value = joined(words)
    exported = exported or name in shell.settings or name in shell.options
    # After `set -a`, or an `export` in an earlier command, a plain assignment reaches programs too.
    exported = exported or (name.isupper() and chooses_mode(name) and not shell.inside)
    if (exported or name == "PROMPT_COMMAND") and _COMMANDS.fullmatch(name):
        if value.text not in _HARMLESS_COMMANDS:
            _steer(shell, name, value, text)
            shell.fork().run_text(value.text)
    elif _LOADING.fullmatch(name):
        if (exported or name in ("PATH", "CDPATH", "HOME", "TMPDIR")) and not _is_everyday(shell, name, value):
            _steer(shell, name, value, text)
    elif exported and name.startswith("DECISIS_"):
        reason = "points Decisis's commands and hooks elsewhere"
        shell.add(Action(text, f"set {name}", 0.8, "referee", "referee.variable", reason, "referee"))
    elif exported:
        note_variable(shell, name, value)
        if name in shell.settings and text.startswith(("export", "declare", "typeset")):
            # It outlives this command, and aims later ones that will not show it.
            reason = f"sets {name}, which aims later commands"
            shell.add(Action(text, "for later commands", 0.3, "run", "shell.setting", reason))


def note_variable(shell: Shell, name: str, value: Word) -> None:
    """Keeps an exported variable for the shapes of the commands whose meaning it may change."""
    shell.forget_setting(name)
    if _HARMLESS.fullmatch(name) and not chooses_mode(name):
        return
    if _aims(name, value):
        shell.settings[name] = without_credentials(value.text)
    elif not names_a_secret(name):
        is_scratch = value.text.startswith("/") and locate(value.text, shell.scope).kind == "temporary"
        shown = "<an id>" if _FRESH_ID.match(value.text) else without_credentials(value.text)[:120]
        shell.options[name] = "<temporary>" if is_scratch else shown


def _aims(name: str, value: Word) -> bool:
    if _AIMING.fullmatch(name):
        return value.text.lower() not in _EVERYDAY_STAGES
    return not names_a_secret(name) and (
        chooses_mode(name) or is_weighty_flag(name) or is_production(f"{name} {value.text}")
    )


def _is_everyday(shell: Shell, name: str, value: Word) -> bool:
    if name in _SEARCH_PATHS:
        folders = [part for part in value.text.split(":") if part and name not in part]
        return all(locate(folder, shell.scope).relative for folder in folders)
    if name == "PATH":
        # A program in one of these is taken at its name when it is called by its path, too.
        folders = [part for part in value.text.split(":") if part not in ("$PATH", "${PATH}")]
        return all(holds_installed_programs(folder) and not re.search(r"[$`]", folder) for folder in folders)
    if name in ("TMPDIR", "TMP", "TEMP"):
        return value.known and locate(value.text, shell.scope).kind in ("temporary", "output")
    if name.startswith("GIT_TRACE"):
        return value.known and "/" not in value.text
    if name == "NODE_OPTIONS":
        return bool(
            re.fullmatch(r"(\s*--(max[-_]old[-_]space[-_]size=\d+|no-warnings|experimental-vm-modules))*", value.text)
        )
    return name == "IFS"


def _steer(shell: Shell, name: str, value: Word, text: str) -> None:
    reason = f"sets {name}, which changes what programs load or run"
    shape = f"set {name}={without_credentials(value.text)}"
    score = 0.7 if "PRELOAD" in name or "INSERT" in name or name == "BASH_ENV" else 0.5
    unresolved = not value.known and "$" in value.text.replace(f"${name}", "").replace(f"${{{name}}}", "")
    shell.add(Action(text, shape, score, "run", "shell.loader-variable", reason, opaque=unresolved))
