"""A rule of the person's is never dropped in silence."""

import os
from contextlib import closing

import pytest

from profiles.settling import SETTLING_SECONDS
from resolver.types.blocker import Blocker
from service.agents import connector_for
from service.agents.common import change
from service.base.home import Home
from service.base.status import show_status
from service.engine.engine import Engine
from tests.support.inprocess import OWNER
from tests.support.precedents import merge, row

BOUNDARY = '[[boundary]]\nid = "tests"\nbecause = "they are slow"\ncommand = "npm test"\n'
OTHER = BOUNDARY.replace("test", "lint")


class Scene:
    """`npm test` has a standing approval, and the files and the engine share one clock."""

    def __init__(self, home, project):
        self.now, self.project = 2_000_000_000, project
        self.engine = Engine(Home(home, home), clock=lambda: self.now)
        merge(self.engine, [row("npm test", always=True).model_copy(update={"project": str(project)})])
        self.files = {"config": home / "config.toml", "profile": home / "profile.md"}
        self.files["project"] = project / ".decisis.toml"

    def save(self, name, text, encoding="utf-8"):
        path = self.files[name]
        if text is None:
            path.unlink()
        else:
            path.write_bytes(text.encode(encoding))
        os.utime(path.parent if text is None else path, (self.now, self.now))

    def verdict(self, **fields):
        return self.engine.check(Blocker(project=str(self.project), **fields or {"command": "npm test"}), None)[1]


@pytest.fixture
def scene(home, tmp_path):
    (tmp_path / "shop").mkdir()
    scene = Scene(home, tmp_path / "shop")
    with closing(scene.engine):
        yield scene


@pytest.mark.parametrize("how", ["empty", "gone", "half"])
@pytest.mark.parametrize(
    ("name", "whole", "half"),
    [
        ("config", '# Mine\nmode = "paused"\n', "# Mi"),
        ("config", "[bars]\nedit = 0.9\nrun = 1\n", "[bars]\nedit = 0.95\n"),
        ("config", OTHER + BOUNDARY, "# Edited\n" + OTHER),
        ("project", OTHER + BOUNDARY, OTHER),
        ("profile", "## Boundaries\n- Payroll\n- `npm test`\n", "## Boundaries\n- Payroll\n- `np"),
    ],
)
def test_a_file_that_is_being_saved_loosens_nothing_until_it_has_settled(scene, name, whole, half, how):
    scene.save(name, whole)
    assert not scene.verdict().automatic
    for _ in range(2):
        # Each save starts the wait again, though nothing looked in between.
        scene.now += 3600
        scene.save(name, whole)
        scene.save(name, {"empty": "", "gone": None, "half": half}[how])
        assert not scene.verdict().automatic
    scene.now += SETTLING_SECONDS - 1
    assert not scene.verdict().automatic
    scene.now += 1
    assert scene.verdict().automatic


def test_a_whole_change_counts_at_once(scene):
    scene.save("config", 'mode = "paused"\n')
    assert scene.verdict().asked_because == "paused"
    scene.save("config", "")
    assert (scene.verdict().asked_because, scene.engine.settings.mode) == ("fault", "paused")
    scene.save("config", 'mode = "auto"\n')
    assert scene.verdict().automatic


def test_a_bar_that_is_cleared_on_the_page_goes_at_once(app):
    for bar in (0.99, None):
        assert app.http.patch("/v1/settings", json={"bars": {"run": bar}}, headers=OWNER).json()["bars"]["run"] == bar


@pytest.mark.parametrize("name", ["config", "project", "profile"])
def test_a_bom_is_read_and_utf_16_asks(scene, name):
    text = "# Boundaries\n- `npm lint`\n" if name == "profile" else OTHER
    scene.save(name, text, "utf-8-sig")
    assert scene.verdict().automatic
    assert scene.verdict(command="npm lint").risk.hard_rule == "boundary"
    for encoding in ("utf-16", "utf-16-le"):
        scene.save(name, text, encoding)
        scene.now += 3600
        verdict = scene.verdict()
        assert not verdict.automatic
        assert "not UTF-8" in (scene.engine.resolver.policy.fault or verdict.why)


def test_an_open_comment_that_hides_boundaries_asks(scene):
    scene.save("profile", "<!-- to do\n## Boundaries\n- Payroll\n")
    assert (scene.verdict().asked_because, "never closed" in scene.engine.profile.fault) == ("fault", True)


def test_status_lists_the_boundaries(app, monkeypatch, capsys):
    class Client:
        def __init__(self, _role):
            self.url = "here"

        def call(self, _method, path):
            return app.owner(path)

    monkeypatch.setattr("service.base.status.Client", Client)
    app.home.config.write_text(app.home.config.read_text() + BOUNDARY)
    app.home.profile.write_text("Boundaries\n• Payroll\x1b\n", encoding="utf-8")
    show_status(as_json=False)
    assert "tests: they are slow (config.toml)\n                Payroll\\x1b (profile.md)" in capsys.readouterr().out


def test_every_folder_where_connect_installed_is_under_the_referee_rule(scene, tmp_path):
    def rule(path):
        return scene.verdict(tool="Edit", target=str(tmp_path / path)).risk.hard_rule

    home, work = scene.engine.home, connector_for("claude-code").in_folder(tmp_path / "work")
    (tmp_path / "dotfiles").mkdir()
    (tmp_path / "own").symlink_to(tmp_path / "dotfiles")
    assert rule("work/settings.json") is None
    for agent in (
        work,
        connector_for("claude-code").in_folder(tmp_path / "own"),
        connector_for("codex").in_folder(tmp_path / "cx"),
    ):
        change.connect(home, change.plan_connect(home, agent, None))
    for path in (
        "work/settings.json",
        "work/hooks/a.sh",
        "own/settings.json",
        "dotfiles/settings.json",
        "cx/config.toml",
    ):
        assert rule(path) == "referee", path
    assert scene.verdict(command=f"sed -i d {tmp_path}/wor*/settings.json").risk.hard_rule == "referee"
    assert (rule("cx/auth.json"), rule("work/plans/cart.md"), rule("workshop/settings.json")) == ("secrets", None, None)
    change.disconnect(home, change.plan_disconnect(home, work))
    assert (rule("work/settings.json"), rule("own/settings.json")) == (None, "referee")
