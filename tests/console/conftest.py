import asyncio
import gc
import inspect
import shutil

import pytest
from msgspec.structs import replace

from schedtui_engine.config.settings import Settings
from schedtui_engine.model.record import Changes
from schedtui_engine.store.contract import All
from schedtui_engine.store.kinds import KINDS
from schedtui_engine.store.opening import open_store
from screenshots.scenes import make_state
from tests.console.shop import Shop


def pytest_pyfunc_call(pyfuncitem):
    """Runs an `async` test."""
    if not inspect.iscoroutinefunction(test := pyfuncitem.obj):
        return None
    asyncio.run(test(**{name: pyfuncitem.funcargs[name] for name in inspect.signature(test).parameters}))
    return True


@pytest.fixture(autouse=True)
def colour(monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)


@pytest.fixture(autouse=True)
def one_collection():
    """Drawing makes so many objects that collecting as usual would take a quarter of these tests' time."""
    gc.freeze()
    gc.disable()
    yield
    gc.collect()
    gc.unfreeze()
    gc.enable()


@pytest.fixture(scope="session")
def week(tmp_path_factory):
    """The demo's history, to be read or copied."""
    return make_state(str(tmp_path_factory.mktemp("week") / "shop.db"))


@pytest.fixture
def shop(request, week, tmp_path, prefix):
    """The demo's shop, on SQLite unless the test is marked `on_both_stores`."""
    if getattr(request, "param", "sqlite") == "redis":
        settings = replace(week, state=request.getfixturevalue("redis_server").url, prefix=prefix)
        with open_store(week.state) as source, open_store(settings.state, prefix) as target:
            changes = Changes()
            for record in (record for kind in KINDS for record in source.find(All(kind))):
                changes.put(replace(record, stamp=0))
            target.commit(changes)
    else:
        settings = replace(week, state=str(shutil.copy(week.state, tmp_path)))
    shop = Shop(settings)
    with shop.store:
        yield shop


@pytest.fixture
def shop_with(tmp_path):
    """An empty state, for a schedule of the test's own."""
    shops = []

    def make(schedule, **rules):
        settings = Settings(schedule=str(tmp_path / "elsewhere.py"), state=str(tmp_path / "own.db"), host="web-1")
        shops.append(Shop(replace(settings, **rules), schedule))
        return shops[-1]

    yield make
    for shop in shops:
        shop.store.close()
