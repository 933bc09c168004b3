"""For tests of the assessor's readers, one at a time."""

from resolver.assess.scope import Scope
from resolver.types.action import Action
from resolver.types.facts import Machine, NoFacts

MACHINE = Machine("/home/sam", NoFacts(), own_folders=("/srv/referee",))
SCOPE = Scope("/home/sam/shop", "/home/sam/shop", "/home/sam", None, NoFacts(), MACHINE)


def shell(command):
    """Shows which commands were handed to the shell reader."""
    hard = "git-work" if "--hard" in command else None
    return [Action(command, f"$ {command}", 0.9 if hard else 0.3, "run", "test", "runs it", hard)]
