"""Stores on a server: round trips, faults, TLS and roles."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec.structs import replace

from schedtui_engine.base.errors import StoreError, StoreUnavailable
from schedtui_engine.model.fleet import Outage
from schedtui_engine.model.record import Changes
from schedtui_engine.store.contract import All, Conflict, Scan
from schedtui_engine.store.kinds import KINDS
from schedtui_engine.store.opening import Mode, open_store
from tests.store.records import outage, putting, row, save, written
from tests.support.proxy import Proxy
from tests.support.servers import PASSWORD, MysqlServer, PostgresServer, RedisServer, make_certificate


@pytest.fixture
def proxy(shared_state):
    with Proxy(shared_state.location) as proxy:
        yield proxy


@pytest.fixture
def distant(proxy, prefix):
    with open_store(proxy.url, prefix) as store:
        store.update(lambda changes: changes.delete(*save(store, outage("a"))))  # A new Redis learns the script.
        yield store


@pytest.fixture(scope="module", params=[RedisServer, PostgresServer, MysqlServer])
def own_server(request):
    with request.param(tls=True) as server:
        yield server


def test_a_read_and_a_write_take_one_round_trip_each(proxy, distant):
    distant.read()  # On MySQL the first read of a new state also draws its identity.
    before = proxy.round_trips
    distant.read(*map(All, KINDS), Scan(Outage, "by_start"))
    save(distant, outage("a"))
    assert proxy.round_trips - before == 2
    save(distant, *(outage(str(number)) for number in range(1000)), *(row(slot) for slot in range(650)))
    # MySQL takes a trip for the COMMIT, and one for each packet. These fill two, however long their random stamp is.
    assert proxy.round_trips - before == (5 if proxy.url.startswith("mysql") else 3)


@pytest.mark.parametrize("shared_state", ["redis"], indirect=True)
def test_redis_logs_in_and_checks_the_format_in_one_round_trip(proxy, distant, prefix):
    before = proxy.round_trips
    open_store(proxy.url, prefix).close()
    assert proxy.round_trips - before == 1


@pytest.mark.parametrize("shared_state", ["redis"], indirect=True)
def test_redis_is_sent_a_script_only_when_it_has_forgotten_it(redis_server, proxy, distant):
    before = proxy.bytes_sent
    assert save(distant, outage("a")) == distant.find(All(Outage))
    assert proxy.bytes_sent - before < 1000
    redis_server.command("SCRIPT", "FLUSH")
    assert save(distant, outage("b"))[0] in distant.find(All(Outage))
    assert proxy.bytes_sent - before > 4000


@pytest.mark.parametrize("size", [1, 3])
def test_a_commit_whose_reply_was_lost_applies_once(proxy, distant, size):
    changes = putting(*(outage(str(number)) for number in range(size)))
    in_a_transaction = size > 1 and proxy.url.startswith("mysql")
    proxy.drop_next_reply(to=rb"COMMIT\b" if in_a_transaction else b"")
    with pytest.raises(StoreUnavailable):
        distant.commit(changes)
    assert set(distant.find(All(Outage))) == set(written(changes))
    distant.commit(changes)
    with pytest.raises(Conflict):
        save(distant, outage("0"))


def test_a_commit_that_was_cut_off_applies_when_it_is_sent_again(proxy, distant):
    changes = putting(outage("a"), outage("b"))
    proxy.drop_next_reply()
    with pytest.raises(StoreUnavailable):
        distant.commit(changes)
    distant.commit(changes)
    assert set(distant.find(All(Outage))) == set(written(changes))


def test_a_connection_that_was_closed_while_idle_fails_no_read(proxy, distant):
    saved = save(distant, outage("a"))
    proxy.cut()
    assert distant.find(All(Outage)) == saved


def test_a_connection_idle_for_minutes_is_not_trusted_with_a_commit(proxy, distant):
    distant._used_at -= 300
    proxy.cut()
    assert save(distant, outage("a")) == distant.find(All(Outage))


def test_threads_share_one_time_out_when_replies_stop(short_patience, proxy, distant):
    saved = save(distant, outage("a"))
    before = proxy.round_trips
    proxy.hang()
    with ThreadPoolExecutor(3) as threads:
        errors = [read.exception() for read in [threads.submit(distant.read) for _ in range(3)]]
    assert [type(error) for error in errors] == [StoreUnavailable] * 3
    assert proxy.round_trips - before == 1
    proxy.resume()
    assert distant.find(All(Outage)) == saved


def test_commits_outlive_a_killed_server(own_server, prefix):
    with open_store(own_server.url, prefix) as store:
        saved = save(store, outage("a"))
        own_server.kill()
        with pytest.raises(StoreUnavailable):
            store.read()
        own_server.start()
        assert store.find(All(Outage)) == saved
        own_server.stop()
        own_server.start()
        assert store.find(All(Outage)) == saved


def test_a_frozen_server_times_out_both_a_call_and_a_new_connection(short_patience, own_server, prefix):
    with open_store(own_server.url, prefix) as store:
        changes = putting(outage("a"))
        own_server.freeze()
        try:
            for _ in range(2):
                with pytest.raises(StoreUnavailable):
                    store.commit(changes)
        finally:
            own_server.thaw()
        store.commit(changes)
        assert store.find(All(Outage)) == written(changes)


@pytest.mark.parametrize("name", ["stranger.crt", "missing.crt"])
def test_a_certificate_that_is_not_trusted_is_refused(own_server, tmp_path, name):
    make_certificate(tmp_path, "stranger")
    with pytest.raises(StoreError, match="certificate") as caught:
        open_store(own_server.url.replace(str(own_server.certificate), str(tmp_path / name)))
    assert type(caught.value) is StoreError
    assert PASSWORD not in str(caught.value)


@pytest.mark.parametrize("shared_state", ["redis", "postgres"], indirect=True)
def test_the_ssl_option_never_falls_back_to_plain_text(short_patience, shared_state):
    with pytest.raises(StoreError, match=r"SSL|Timeout"):
        open_store(f"{shared_state.location}?ssl=true")


def test_the_ssl_option_reaches_a_server_that_has_it(own_server, prefix):
    url = own_server.url.replace("rediss:", "redis:").replace("sslmode=", "ssl=")
    with open_store(url if "ssl=" in url else f"{url}&ssl=true", prefix) as store:
        assert save(store, outage("a")) == store.find(All(Outage))


def test_a_role_that_can_only_read_is_enough_to_look(own_server, prefix):
    with open_store(own_server.url, prefix) as store:
        saved = save(store, outage("a"))
    if isinstance(own_server, RedisServer):
        own_server.command("ACL", "SETUSER", prefix, "on", ">look", "+@read", "+eval", "+time", f"~{prefix}*")
    elif isinstance(own_server, PostgresServer):
        own_server.sql(f"CREATE ROLE {prefix} LOGIN PASSWORD 'look' IN ROLE pg_read_all_data")
    else:
        own_server.add_user(prefix, "look", "SELECT")
    scheme, place = own_server.url.partition("://")[0], own_server.url.partition("@")[2]
    url = f"{scheme}://{prefix}:look@{place}"
    with open_store(url, prefix, mode=Mode.READ) as reader:
        assert reader.find(Scan(Outage, "by_start")) == saved
    with open_store(url, prefix, mode=Mode.WRITE) as writer, pytest.raises(StoreError) as caught:
        save(writer, outage("b"))
    assert type(caught.value) is StoreError


@pytest.mark.parametrize("shared_state", ["postgres"], indirect=True)
def test_postgresql_is_sent_only_the_columns_that_an_update_changes(proxy, distant):
    (stored,), changes = save(distant, row(60)), Changes()
    changes.update(stored, replace(stored, warning="w"))
    before = proxy.bytes_sent
    distant.commit(changes)
    assert proxy.bytes_sent - before < 800
