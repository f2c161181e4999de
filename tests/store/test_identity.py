"""A database's identity tells a restore from everything else that happens to it."""

import shutil

import pytest

from schedtui_engine.store.opening import Mode, open_store
from tests.support.servers import MysqlServer, PostgresServer

UPKEEP = {
    PostgresServer: [
        "VACUUM FULL FREEZE",
        "REINDEX TABLE {0}format",
        "ALTER TABLE {0}format ALTER id TYPE varchar(9)",
    ],
    MysqlServer: ["OPTIMIZE TABLE {0}format", "ALTER TABLE {0}format CONVERT TO CHARSET utf8mb4 COLLATE utf8mb4_bin"],
}


@pytest.fixture(scope="module", params=UPKEEP)
def server(request):
    with request.param() as server:
        yield server


def test_every_restore_changes_it_under_a_live_connection(server, prefix):
    with open_store(server.url, prefix) as store, open_store(server.url, prefix, mode=Mode.READ) as reader:
        seen = [store.read().identity]
        for _ in range(2):
            server.restore(server.dump(prefix))
            assert reader.read().identity not in seen
            seen.append(store.read().identity)
            assert reader.read().identity == store.read().identity == seen[-1]
    assert len(set(seen)) == 3


def test_upkeep_and_a_start_from_copied_files_leave_it_alone(server, prefix):
    with open_store(server.url, prefix) as store:
        identity = store.read().identity
        for statement in UPKEEP[type(server)]:
            server.sql(statement.format(prefix))
        server.stop()
        data = server.folder / "data"
        owner = data.stat().st_uid
        shutil.copytree(data.rename(server.folder / "primary"), data)
        for path in (data, *data.rglob("*")):
            shutil.chown(path, owner)
        server.start()
        assert store.read().identity == identity != ""


@pytest.mark.parametrize("any_state", ["sqlite", "redis"], indirect=True)
def test_a_file_and_redis_have_none(store):
    assert store.read().identity == ""
