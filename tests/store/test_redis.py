import pytest

from schedtui_engine.base.clock import Clock
from schedtui_engine.base.errors import StoreError, StoreUnavailable
from schedtui_engine.config.settings import Settings
from schedtui_engine.model.fleet import Outage
from schedtui_engine.model.ledger import Status
from schedtui_engine.operations.operator import Operator
from schedtui_engine.operations.queries import diagnosis
from schedtui_engine.operations.queries.overview import overview
from schedtui_engine.store.contract import All, Conflict
from schedtui_engine.store.opening import Mode, open_store
from tests.store.records import ids, outage, putting, row, save
from tests.support.servers import RedisServer


@pytest.fixture
def cache():
    with RedisServer("--appendonly", "no") as server:
        yield server


def test_a_redis_that_evicts_is_refused_by_name(cache):
    cache.command("CONFIG", "SET", "maxmemory-policy", "allkeys-lru")
    with pytest.raises(StoreError, match="allkeys-lru"):
        open_store(cache.url)
    assert cache.command("DBSIZE") == 0


def test_a_redis_that_could_forget_gives_warnings(cache):
    cache.command("CONFIG", "SET", "maxmemory-policy", "volatile-lru")
    with open_store(cache.url) as store:
        eviction, persistence = store.warnings()
    assert "volatile-lru" in eviction
    assert "loses everything" in persistence


@pytest.mark.parametrize("restart", [True, False], ids=["restarted", "flushed"])
def test_a_redis_that_was_emptied_becomes_a_state_again(cache, restart):
    with open_store(cache.url) as store:
        (old,) = save(store, outage("a"))
        if restart:
            cache.kill()
            cache.start()
        else:
            cache.command("FLUSHALL")
        assert store.find(All(Outage)) == []
        with pytest.raises(Conflict):
            save(store, old, end=1)
        saved = save(store, outage("b"))
    with open_store(cache.url, mode=Mode.READ) as reader:
        assert reader.find(All(Outage)) == saved


def test_a_full_redis_applies_nothing_until_it_has_room(cache):
    with open_store(cache.url) as store:
        (old,) = save(store, outage("old"))
        cache.command("CONFIG", "SET", "maxmemory", 1)
        changes = putting(outage("new"))
        changes.delete(old)
        with pytest.raises(StoreUnavailable, match="maxmemory"):
            store.commit(changes)
        assert store.find(All(Outage)) == [old]
        cache.command("CONFIG", "SET", "maxmemory", 0)
        store.commit(changes)
        assert ids(store.find(All(Outage))) == ["new"]


def test_a_full_redis_is_reported_and_still_takes_a_commit_that_only_frees_it(cache):
    with open_store(cache.url) as store:
        old, kept = save(store, outage("old"), outage("kept"))
        cache.command("CONFIG", "SET", "maxmemory", 1)
    with open_store(cache.url) as store:
        operator = Operator(store, Settings(), Clock())
        (full,) = (each for each in diagnosis.of_state(operator, overview(operator)) if "Redis is full" in each.text)
        assert full.verdict is not diagnosis.Severity.OK
        changes = putting(kept, end=1)
        with pytest.raises(StoreUnavailable, match="schedtui prune"):
            store.commit(changes)
        changes.delete(old)
        store.commit(changes)
        assert [(each.id, each.end) for each in store.find(All(Outage))] == [("kept", 1)]


def test_deleted_records_leave_no_key_and_nothing_expires(cache):
    with open_store(cache.url, "shop_") as store:
        (each,) = save(store, *save(store, row(60, Status.MISSED, owed=True)), through=120)
        assert {cache.command("TTL", key) for key in cache.command("KEYS", "*")} == {-1}
        store.update(lambda changes: changes.delete(each))
    assert cache.command("KEYS", "*") == [b"shop_{state}:format"]


def test_the_database_in_the_url_is_used(cache):
    with open_store(cache.url.removesuffix("0") + "3") as store:
        assert save(store, outage("a")) == store.find(All(Outage))
    assert cache.command("DBSIZE") == 0
