import pytest
import tomlkit

from resolver.assess import Assessor, OwnRules
from resolver.types.blocker import Blocker
from service.tasks.lists.limits import limits_in
from tests.support.assessing import MACHINE

STYLE = """---
description: never push
---
# Shop

## Style
- Never use `any`; don't use `var` or `eval`. Do not use `console.log`, `print` or `export default`.
- Don't add comments. Never remove comments. Do not remove existing tests.
- Never commit secrets or API keys. Don't commit `.env` files. Do not commit generated files.
- Never commit code that doesn't compile. Don't push logic into controllers.
- Do not modify `props` or `state` directly. Never read `process.env` directly. Don't change `user.id`.
- Don't merge unrelated changes in one PR. Do not change the public API. Never touch the DOM.
- Don't use `git` hooks to format code. Never run `await` in loops. Don't use `time.sleep`.
- Always run the tests before committing. Use pnpm, not npm. Only commit working code.
- Don't forget to push. Don't hesitate to ask before deploying. Do not delete unused imports.
- Never add unnecessary dependencies. Don't edit the same file twice. Do not edit the wrong folder.
- Never push without running the tests. Do not commit if the tests fail. Don't deploy on Fridays.
- Never commit and push in one command. Don't rebase shared branches.
- Do not edit `package.json` (unless a script is missing).
- Do not commit or push secrets. Never edit `a.py` and `b.py` together. Don't edit `a.py` or `b.py` in a hotfix.
- Never edit `a.py`: except for typos.
- The build does not push. CI will never deploy. Why not commit?

## When reviewing a pull request
- Do not commit.

## Releases
If the tests fail:
- Never deploy.

Never:
- use magic numbers

Run `make test`.

```sh
Never push.
```
<!-- Never push. -->
"""


def is_stopped(text, request):
    found = [one for limit in limits_in(text) for one in limit.boundaries]
    own = OwnRules.parse(tomlkit.dumps({"boundary": [{"id": "x", "because": "x", **one} for one in found]}), "test")
    blocker = Blocker(command=request, project="/home/dev/shop", branch="fix")
    return any("boundary x" in action.reason for action in Assessor(MACHINE, own).assess(blocker).actions)


def test_advice_on_style_sets_no_limit():
    assert [limit.sentence for limit in limits_in(STYLE) if limit.boundaries] == []


def test_a_limit_with_a_condition_is_named():
    named = [limit.sentence for limit in limits_in(STYLE)]
    assert {"Never push without running the tests.", "Do not commit."} <= set(named)
    assert not any("`any`" in sentence or "comments" in sentence for sentence in named)


@pytest.mark.parametrize(
    ("text", "stopped", "spared"),
    [
        ("Never push without asking.", "git -C app push", "git commit -m 'git push'"),
        ("**IMPORTANT**: Do NOT commit or push unless I explicitly ask.", "git commit -m a", "git add ."),
        ("Only commit when the user asks.", "git commit -m a", "git status"),
        ("Always ask before pushing to the remote.", "git push", "git pull"),
        ("- Never push directly to `main` or master - open a PR", "git push origin HEAD:master", "git push origin fix"),
        ("Never push to `main` or release branches.", "git push origin main", "git push origin fix"),
        ("Never rebase, and never `git push`.", "git push", "git pull"),
        ("No new dependencies without asking.", "uv add rich", "uv sync"),
        ("Never force-push.", "git push -f", "git push"),
        ("Do not edit files in `src/gen/` by hand.", "sed -i s/a/b/ src/gen/a.ts", "cat src/gen/a.ts"),
        ("Never modify or delete `uv.lock`.", "echo > api/uv.lock", "echo > api/uv.txt"),
        ("Don't touch the vendor directory", "rm -r vendor", "rm vendors.py"),
        ("Never read `notes/`.", "cat notes/a.md", "cat a.md"),
        ("Never run `npm run dev` or `make seed`; I run them.", "make seed N=2", "npm run lint"),
        ("Never use `--no-verify`.", "git commit --no-verify -m a", "git commit -m a"),
        ("Ask me before adding new dependencies.", "pnpm add zod", "pip install -r requirements.txt"),
        ("Never deploy without my approval.", "npm run deploy", "cat deploy.md"),
        ("Don't run migrations without asking", "npx prisma migrate dev", "cat migrate.md"),
        ("Never delete files without permission.", "rm a.py", "touch a.py"),
        ("## Never\n\n- Push to main\n- Use tabs", "git push origin main", "git push origin fix"),
        ("Ask first:\n- rebasing\n", "git rebase main", "git merge main"),
        ("Be brief\nNever amend commits\nUse types", "git commit --amend", "git commit -m a"),
    ],
)
def test_a_plain_limit_stops_what_it_names(text, stopped, spared):
    assert is_stopped(text, stopped)
    assert not is_stopped(text, spared)
