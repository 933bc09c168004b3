import pytest
from hypothesis import settings

from tests.support.private_desktop import PrivateDesktop
from tests.support.processes import require
from tests.support.real_ollama import RealOllama, has_model, models_folder
from tests.support.scripted_ollama import ScriptedOllama

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail every test that would be skipped")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _fail_if_skipped((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _fail_if_skipped((yield), collector.config)


def _fail_if_skipped(report, config):
    if report.skipped and not hasattr(report, "wasxfail") and config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"{report.longrepr[2]} (and --no-skips is set)"
    return report


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Keeps every test away from the real home folder, desktop and Ollama."""
    user = tmp_path / "user"
    user.mkdir()
    monkeypatch.setenv("HOME", str(user))
    monkeypatch.setenv("DECISIS_HOME", str(tmp_path / "decisis"))
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", f"unix:path={tmp_path}/no-bus")
    # `systemctl --user` finds the real service manager here.
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path / "no-runtime"))
    for name in ("DECISIS_URL", "DECISIS_TOKEN", "OLLAMA_HOST", "DISPLAY", "XDG_CONFIG_HOME", "XDG_DATA_HOME"):
        monkeypatch.delenv(name, raising=False)
    # A harvest would follow these to the real agents' logs.
    for name in ("CLAUDE_CONFIG_DIR", "CURSOR_CONFIG_DIR", "AIDER_CHAT_HISTORY_FILE", "APPDATA", "LOCALAPPDATA"):
        monkeypatch.delenv(name, raising=False)
    for agent in ("CODEX", "COPILOT", "GEMINI_CLI", "HERMES", "GROK"):
        monkeypatch.delenv(f"{agent}_HOME", raising=False)
    return tmp_path / "decisis"


@pytest.fixture
def scripted_ollama():
    with ScriptedOllama() as server:
        yield server


@pytest.fixture(scope="session")
def real_ollama(tmp_path_factory):
    require("ollama")
    if not has_model(models_folder()):
        pytest.skip("needs the SmolLM2-135M model: run `make test-model`")
    with RealOllama(tmp_path_factory.mktemp("ollama"), models_folder()) as server:
        yield server


@pytest.fixture
def bare_desktop(home, monkeypatch):
    """A private desktop on which nothing runs yet."""
    require(*PrivateDesktop.PROGRAMS)
    with PrivateDesktop() as desktop:
        monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", desktop.bus_address)
        yield desktop


@pytest.fixture
def desktop(bare_desktop):
    """A private bus with dunst on it, which this test and its subprocesses use."""
    bare_desktop.start_bus()
    bare_desktop.start_dunst()
    return bare_desktop
