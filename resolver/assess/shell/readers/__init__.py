"""Readers for programs whose arguments are a language of their own. A rule names one with `reader`."""

from collections.abc import Callable

from resolver.assess.rulebook.rule import Reader
from resolver.assess.shell.readers import (
    files,
    find,
    frameworks,
    git,
    interpreters,
    java,
    network,
    tasks,
    text,
    wrappers,
)
from resolver.assess.shell.state import Stream
from resolver.assess.shell.step import MatchedCommand

READERS: dict[Reader, Callable[[MatchedCommand], Stream]] = {
    "awk": text.awk,
    "console": frameworks.console,
    "copy": files.copy,
    "env": wrappers.env,
    "fetch": network.fetch,
    "find": find.find,
    "fd": find.fd,
    "framework-command": frameworks.command,
    "git-checkout": git.checkout,
    "git-clone": git.clone,
    "git-config": git.config,
    "git-init": git.init,
    "git-push": git.push,
    "git-reset": git.reset,
    "git-show": git.show,
    "git-worktree": git.worktree,
    "interpreter": interpreters.interpreter,
    "java": java.java,
    "link": files.link,
    "move": files.move,
    "package-runner": wrappers.package_runner,
    "permissions": files.permissions,
    "program": tasks.program,
    "remote-copy": network.remote_copy,
    "search": text.search,
    "sed": text.sed,
    "shell": interpreters.shell,
    "socket": network.socket,
    "ssh": network.ssh,
    "tar": files.tar,
    "task": tasks.task,
    "tee": files.tee,
    "xargs": wrappers.xargs,
}
