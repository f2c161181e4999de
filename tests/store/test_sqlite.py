import os
import pwd
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from schedtui_engine.base.errors import NoState, StoreError, StoreUnavailable
from schedtui_engine.model.fleet import Outage
from schedtui_engine.store.contract import All, Scan
from schedtui_engine.store.format import Format
from schedtui_engine.store.opening import Mode, open_store
from tests.store.records import ids, outage, putting, save


@pytest.fixture
def path(tmp_path):
    return tmp_path / "state.db"


def python(code, path):
    return subprocess.run([sys.executable, "-c", code, path], check=True, stdout=subprocess.PIPE, text=True).stdout


def foreign(path):
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("CREATE TABLE date_format (name)")


def foreign_after_a_crash(path):
    script = "PRAGMA journal_mode = WAL; CREATE TABLE orders (id)"
    python(f"import os, sqlite3, sys; c = sqlite3.connect(sys.argv[1]); c.executescript({script!r}); os._exit(0)", path)


def newer(path):
    with open_store(str(path)) as store:
        save(store, *store.find(All(Format)), version=99)


def truncated(path):
    open_store(str(path)).close()
    path.write_bytes(path.read_bytes()[:10_000])


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (foreign, "another program's"),
        (foreign_after_a_crash, "another program's"),
        (newer, "format 99"),
        (truncated, "damaged"),
        (lambda path: path.write_text("notes\n" * 1000), "not a SQLite database"),
        (lambda path: path.write_text("\n"), "not a SQLite database"),
    ],
)
@pytest.mark.parametrize("mode", [Mode.CREATE, Mode.READ])
def test_a_file_that_is_refused_is_left_as_it_is(path, make, words, mode):
    def contents():
        return {
            file: data for file in path.parent.iterdir() if file.suffix != ".db-shm" and (data := file.read_bytes())
        }

    make(path)
    before = contents()
    with pytest.raises(StoreError, match=words) as caught:
        open_store(str(path), mode=mode)
    assert type(caught.value) is StoreError
    assert contents() == before


def test_a_folder_is_not_a_state(tmp_path):
    with pytest.raises(StoreError, match="not a file"):
        open_store(str(tmp_path))


def test_prefixes_that_differ_only_in_case_do_not_meet(path):
    open_store(str(path), "shop_").close()
    with pytest.raises(StoreError, match="cannot tell from 'Shop_'"):
        open_store(str(path), "Shop_")


@pytest.mark.parametrize("mode", [Mode.READ, Mode.WRITE])
def test_looking_for_a_state_creates_nothing(tmp_path, mode):
    with pytest.raises(NoState):
        open_store(str(tmp_path / ".schedtui" / "state.db"), mode=mode)
    assert list(tmp_path.iterdir()) == []


def test_the_state_is_private_and_stays_out_of_git(tmp_path):
    folder = tmp_path / ".schedtui"
    with open_store(str(folder / "a?#%.db")) as store:
        modes = {path.name: path.stat().st_mode & 0o777 for path in (folder, *folder.iterdir())}
        files = dict.fromkeys([".gitignore", "a?#%.db", "a?#%.db-wal", "a?#%.db-shm"], 0o600)
        assert modes == {".schedtui": 0o700, **files}
        assert (folder / ".gitignore").read_text() == "*\n"
        (folder / "a?#%.db").chmod(0o644)
        assert "Other users can open" in store.warnings()[0]


def test_commits_are_durable_even_in_a_restored_file(path, monkeypatch):
    open_store(str(path)).close()
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA journal_mode = DELETE")
    opened, connect = [], sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda *a, **k: opened.append(connect(*a, **k)) or opened[-1])
    with open_store(str(path)):
        names = ("journal_mode", "synchronous", "fullfsync")
        assert [opened[0].execute(f"PRAGMA {name}").fetchone()[0] for name in names] == ["wal", 2, 1]


KILLED_WRITER = """if True:
    import os, sys
    from schedtui_engine.store.opening import open_store
    from tests.store.records import outage, save
    store = open_store(sys.argv[1])
    for number in range(20):
        save(store, *(outage(f"late {number} {each}") for each in range(40)))
    os._exit(0)
"""


@pytest.mark.parametrize("way", [".backup", "VACUUM INTO", "cp"])
def test_a_backup_copied_over_a_killed_runners_state_is_not_damaged_by_its_log(path, way):
    backup = path.with_name("backup.db")
    with open_store(str(path)) as store:
        save(store, outage("kept"))
    with closing(sqlite3.connect(path)) as state, closing(sqlite3.connect(backup)) as copy:
        if way == "VACUUM INTO":
            state.execute("VACUUM INTO ?", [str(backup)])
        elif way == ".backup":
            state.backup(copy)
    if way == "cp":
        shutil.copy(path, backup)
    if way != "VACUUM INTO":  # The others have the same pages as the file, until a later log is moved into that.
        with open_store(str(path)) as store:
            save(store, *(outage(f"lost {number}") for number in range(500)))
    python(KILLED_WRITER, path)
    shutil.copy(backup, path)
    with open_store(str(path)) as store:
        save(store, outage("new"))
        assert ids(store.find(Scan(Outage, "by_start"))) == ["kept", "new"]
    with closing(sqlite3.connect(path)) as state:
        assert state.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_a_killed_runners_own_log_is_applied(path):
    open_store(str(path)).close()
    python(KILLED_WRITER, path)
    with open_store(str(path), mode=Mode.READ) as store:
        assert len(store.find(All(Outage))) == 800


def test_sqlites_own_restore_works_under_a_live_runner(path):
    with open_store(str(path)) as store, closing(sqlite3.connect(path)) as state:
        saved = save(store, outage("kept"))
        with closing(sqlite3.connect(path.with_name("backup.db"))) as backup:
            state.backup(backup)
            for number in range(5):
                save(store, outage(f"lost {number}"))
                state.execute("PRAGMA wal_checkpoint")
            save(store, outage("last"))
            backup.backup(state)
        state.execute("PRAGMA wal_checkpoint")
        with open_store(str(path)) as other:
            saved += save(other, outage("new"))
        assert store.find(Scan(Outage, "by_start")) == saved


def test_root_leaves_everything_to_the_folders_owner():
    owner = pwd.getpwnam("nobody").pw_uid if os.geteuid() == 0 else os.geteuid()
    with tempfile.TemporaryDirectory() as name:
        os.chown(name, owner, -1)
        for mode in (Mode.CREATE, Mode.WRITE, Mode.READ):
            with open_store(f"{name}/.schedtui/state.db", mode=mode):
                assert {path.stat().st_uid for path in Path(name).rglob("*")} == {owner}
        code = f"""if True:
            import os, sys, schedtui_engine.store.sql.sqlite
            from tests.store.records import outage, save
            from schedtui_engine.store.opening import open_store
            os.setuid({owner})
            print(save(open_store(sys.argv[1]), outage("ticked"))[0].id)
        """
        assert python(code, f"{name}/.schedtui/state.db") == "ticked\n"


def test_a_deleted_file_is_made_again_rather_than_written_to_unseen(path):
    with open_store(str(path)) as store:
        for file in path.parent.iterdir():
            file.unlink()
        saved = save(store, outage("a"))
        with open_store(str(path), mode=Mode.READ) as reader:
            assert reader.find(All(Outage)) == saved


def test_a_held_write_lock_delays_a_commit_and_no_read(path, short_patience):
    with open_store(str(path)) as store, closing(sqlite3.connect(path)) as rival:
        rival.execute("BEGIN IMMEDIATE")
        changes = putting(outage("a"), outage("b"))
        with pytest.raises(StoreUnavailable, match="write lock"):
            store.commit(changes)
        assert store.find(All(Outage)) == []
        rival.rollback()
        store.commit(changes)
        assert ids(store.find(All(Outage))) == ["a", "b"]


def test_a_full_disk_loses_nothing(path):
    code = """if True:
        import resource, sys
        from schedtui_engine.base.errors import StoreUnavailable
        from schedtui_engine.store.opening import open_store
        from tests.store.records import outage, putting, save
        store = open_store(sys.argv[1])
        save(store, outage("before"))
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, limits[1]))
        changes = putting(*(outage(str(number)) for number in range(10_000)))
        try:
            store.commit(changes)
        except StoreUnavailable as error:
            print(error)
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        store.commit(changes)
    """
    assert "the disk is full" in python(code, path)
    with open_store(str(path)) as store:
        assert len(store.find(All(Outage))) == 10_001
