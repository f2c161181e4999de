import pytest

from schedtui_engine.store.opening import open_store


@pytest.fixture
def store(any_state):
    with open_store(*any_state) as store:
        yield store


@pytest.fixture
def short_patience(monkeypatch):
    """A silent store is out of reach after two seconds, libpq's shortest time-out."""
    for module in ("sql.sqlite", "sql.postgres", "sql.mysql", "redis.store"):
        monkeypatch.setattr(f"schedtui_engine.store.{module}.PATIENCE", 2)
