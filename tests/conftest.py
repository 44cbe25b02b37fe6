"""Fixtures for every test. The rigs behind them are in tests/support."""

import contextlib
import gc
import os
from pathlib import Path

import pytest

pytest.register_assert_rewrite("tests.support")

from tests.support.gateway import Gateway  # noqa: E402
from tests.support.gateway_engine import OFFICIAL  # noqa: E402
from tests.support.outside_services import FakeProviders  # noqa: E402
from tests.support.telegram import FakeTelegram  # noqa: E402

NO_DOCKER = Path(__file__).parent / "support" / "no_docker"
_SLOW_FOLDERS = {"e2e", "faults", "deploy", "grafana"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        if "engine" in item.fixturenames:
            item.add_marker(pytest.mark.engine)
        if item.get_closest_marker("engine") or item.path.parent.name in _SLOW_FOLDERS:
            item.add_marker(pytest.mark.slow)
    if "fork" not in config.option.markexpr:
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("fork")])
        items[:] = [item for item in items if not item.get_closest_marker("fork")]


def pytest_collection_finish():
    gc.freeze()  # or a tenth of the time goes to searching the thousands of collected tests for garbage


def _fail_if_skipped_under_ci(report):
    under_ci = os.environ.get("CI", "").lower() not in ("", "0", "false")
    if under_ci and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"Under CI a skip is a failure. {report.longrepr[-1]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_if_skipped_under_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_if_skipped_under_ci((yield))


@contextlib.contextmanager
def _as_a_new_user(folder):
    with pytest.MonkeyPatch.context() as environment:
        for name in list(os.environ):
            if name.startswith(("HERMES_", "TELEGRAM_", "DISCORD_", "XDG_")) or name.lower().endswith("_proxy"):
                environment.delenv(name)
        environment.setenv("HOME", str(folder))
        environment.setenv("PATH", f"{NO_DOCKER}{os.pathsep}{os.environ['PATH']}")
        yield folder


@pytest.fixture(scope="session", autouse=True)
def _shared_user_home(tmp_path_factory):
    """Covers the fixtures of wider scope, which are set up before `user_home`."""
    with _as_a_new_user(tmp_path_factory.mktemp("user")):
        yield


@pytest.fixture(autouse=True)
def user_home(tmp_path_factory):
    """An empty HOME for each test, with none of the real user's Hermes, XDG or proxy variables."""
    with _as_a_new_user(tmp_path_factory.mktemp("user")) as folder:
        yield folder


@pytest.fixture
def telegram():
    with FakeTelegram() as server:
        yield server
    assert server.violations == []


@pytest.fixture
def providers():
    with FakeProviders() as server:
        yield server


@pytest.fixture(scope="module")
def engine(request):
    """The official engine, or each in turn under `@both_engines`."""
    return getattr(request, "param", OFFICIAL)


@pytest.fixture(scope="module")
def make_gateway(engine, tmp_path_factory):
    """Makes gateways that are not started yet, and ends them with the test module."""
    with contextlib.ExitStack() as stack:

        def make(home=None, **options):
            return stack.enter_context(
                Gateway(home or tmp_path_factory.mktemp("gateway") / "hermes", engine, **options)
            )

        yield make


@pytest.fixture(scope="module")
def gateway(make_gateway):
    running = make_gateway()
    running.start()
    return running
