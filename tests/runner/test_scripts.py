"""One application's tasks have the same effects under `work` as when each is a plain script."""

import gzip
import json
import re
import shelve
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing

import pytest

from tests.support.cli import until
from tests.support.site import Site

APPLICATION = """\
import asyncio, atexit, contextvars, decimal, locale, logging, multiprocessing, os, random, resource
import signal, socket, sys, threading, time, warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx, sentry_sdk
from sqlalchemy import create_engine, text
from sqlalchemy.orm import scoped_session, sessionmaker

SERVICE, TOKEN = os.environ["SERVICE"], os.environ.get("API_TOKEN", "none")
sentry_sdk.init(f"http://key@{SERVICE}/1", auto_enabling_integrations=False, auto_session_tracking=False)
logging.basicConfig(filename="app.log", level=logging.INFO, format="%(message)s")
logging.getLogger("httpx").setLevel(logging.ERROR)
session = scoped_session(sessionmaker(create_engine("sqlite:///shop.db")))
client = httpx.AsyncClient(base_url=f"http://{SERVICE}", verify=False)
tenant, executor, cache = contextvars.ContextVar("tenant", default=None), ThreadPoolExecutor(), {}


class Journal:
    file = open("journal", "a")


def look():
    os.umask(umask := os.umask(0))
    return (
        Path.cwd().name, umask, os.environ.get("LEFT"), TOKEN, tenant.get(), decimal.Decimal("1234.56") + 1, cache,
        time.tzname, sys.getrecursionlimit(), socket.getdefaulttimeout(), locale.setlocale(locale.LC_NUMERIC),
        resource.getrlimit(resource.RLIMIT_NOFILE), os.nice(0), signal.getsignal(signal.SIGUSR2), signal.alarm(0),
        signal.pthread_sigmask(signal.SIG_BLOCK, ()), logging.root.level, time.sleep.__name__, sys.stdin.read(),
    )


def insert(what):
    session.execute(text("INSERT INTO entries VALUES (:what)"), {"what": what})


def later(name):
    time.sleep(0.1)
    Path(name).write_text("done")


def transfer():
    insert("debit")
    raise ValueError("the credit failed")


def note():
    insert("note")
    session.commit()


async def charge_two():
    async def charge(customer):
        await asyncio.sleep(0.3)
        await client.post(f"/charge/{customer}")

    async def gateway():
        await client.post("/gateway")
        raise OSError("the gateway is down")

    await asyncio.gather(charge(1), charge(2), gateway())


async def sync():
    await asyncio.sleep(0.4)
    await client.post(f"/sync/{TOKEN}")


def change_everything():
    os.chdir("/"), os.umask(0), os.nice(1), os.environ.update(LEFT="behind", TZ="Asia/Tokyo"), time.tzset()
    tenant.set("acme"), cache.update(stale=True), sentry_sdk.set_user({"id": "acme"}), random.seed(1)
    decimal.getcontext().prec = 3
    sys.setrecursionlimit(200), socket.setdefaulttimeout(1), locale.setlocale(locale.LC_NUMERIC, "C.UTF-8")
    resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64)), warnings.simplefilter("error"), logging.disable()
    signal.signal(signal.SIGUSR2, signal.SIG_IGN), signal.alarm(600)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
    time.sleep, sys.stdout, sys.stdin = print, open(os.devnull, "w"), None


def leave_work_behind():
    global report
    report = open("report", "w")
    report.write("unflushed"), Journal.file.write("unflushed")
    threading.Thread(target=later, args=["thread"]).start()
    threading.Thread(target=lambda: (time.sleep(60), later("daemon")), daemon=True).start()
    multiprocessing.get_context("spawn").Process(target=os.mkdir, args=["child"]).start()
    executor.submit(later, "executor")
    atexit.register(print, "from an exit handler")


def exit_from_a_thread():
    threading.Timer(0.05, os._exit, [5]).start()


def raise_in_a_thread():
    threading.Thread(target=lambda: 1 / 0).start()


def exit_with_3():
    insert("never committed")
    sys.exit(3)


def be_killed():
    os.kill(os.getpid(), signal.SIGKILL)


def run(name):
    print(look())
    logging.info(name)
    return globals()[name]()
"""
AS_A_SCRIPT = "import asyncio, shop, sys\nif work := shop.run(sys.argv[1]): asyncio.run(work)"
TASKS = [
    ("change_everything", {}),
    ("transfer", {}),
    ("note", {}),
    ("charge_two", {}),
    ("sync", {}),
    ("sync", {"API_TOKEN": "of the first"}),
    ("sync", {"API_TOKEN": "of the second"}),
    ("leave_work_behind", {}),
    ("exit_from_a_thread", {}),
    ("raise_in_a_thread", {}),
    ("exit_with_3", {}),
    ("be_killed", {}),
    ("note", {}),
]


def prepared(folder, web):
    site = Site(folder / "app", SERVICE=f"{web.address}/{folder.name}", PYTHONUNBUFFERED="1")
    (site.folder / "shop.py").write_text(APPLICATION)
    with closing(sqlite3.connect(site.folder / "shop.db")) as database:
        database.execute("CREATE TABLE entries (what)")
    return site


def effects(site, web):
    requests = [each.partition(" ") for each in web.received if each.startswith(f"/{site.folder.parent.name}/")]
    events = [json.loads(body.splitlines()[2]) for path, _, body in requests if "envelope" in path]
    with closing(sqlite3.connect(site.folder / "shop.db")) as database:
        entries = database.execute("SELECT * FROM entries").fetchall()
    ours = {"schedule.py", "log", "shop.db", "shop.py"}
    return {
        "entries": entries,
        "requests": [path.split("/", 2)[2] for path, _, _ in requests if "envelope" not in path],
        "errors": [(event["exception"]["values"][-1]["type"], event.get("user")) for event in events],
        "logged": site.text("app.log"),
        "files": {path.name for path in site.folder.glob("[a-z]*")} - ours,
    }


def printed(output):
    """Without tracebacks, whose frames differ, and with a task's own secret as the ledger has it."""
    return re.findall(r"^\('app'.*|^from an.*|^\w+Error.*", re.sub(r"of the \w+", "***", output), re.MULTILINE)


def test_tasks_have_the_same_effects_as_plain_scripts(tmp_path, web):
    with prepared(tmp_path / "scripts", web) as scripts, prepared(tmp_path / "work", web) as site:
        site.write(f"""
            import shop

            for number, (name, variables) in enumerate({TASKS}):
                schedule.call(shop.run, name).name(f"{{number:02}}").env(**variables).hourly()
        """).work()
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        ran = [
            subprocess.run(
                [sys.executable, "-c", AS_A_SCRIPT, name], cwd=scripts.folder, env=scripts.env | env, **streams
            )
            for name, env in TASKS
        ]
        until(lambda: site.statuses() and not {"waiting", "running"} & set(site.statuses()), 120)

        rows = sorted(site.rows(), key=lambda row: row.task)
        codes = [each.returncode if each.returncode >= 0 else 128 - each.returncode for each in ran]
        assert [row.last.exit_code for row in rows] == codes == [0, 1, 0, 1, 0, 0, 0, 0, 5, 0, 3, 137, 0]
        assert [row.status == "succeeded" for row in rows] == [code == 0 for code in codes]
        assert [printed(site.output(row.task)) for row in rows] == [printed(each.stdout) for each in ran]
        assert "of the" not in site.output("05") + site.output("06")

        found = effects(site, web)
        assert found == effects(scripts, web)
        assert found["entries"] == [("note",)] * 2
        assert found["requests"] == ["gateway", "sync/none", "sync/of%20the%20first", "sync/of%20the%20second"]
        assert found["errors"] == [("ValueError", None), ("OSError", None), ("ZeroDivisionError", None)]
        assert found["files"] == {"app.log", "report", "journal", "thread", "executor", "child"}
        assert (site.text("report"), site.text("journal")) == ("unflushed", "unflushed")


@pytest.mark.parametrize("surroundings", ["", ".env(OWN='interpreter')"])
@pytest.mark.parametrize("imported", ["json", "sqlalchemy.orm"])
def test_what_a_run_leaves_open_is_closed_once_as_the_worker_exits(site, imported, surroundings):
    site.write(f"""
        import gzip, shelve, sys, zipfile, {imported}

        class Journal:
            packed = None

            def __del__(self):
                print("closed")

        def rows():
            try:
                yield 1
            finally:
                (HERE / "generator").touch()

        def leave_open():
            global archive, shelf, unfinished
            sys.stdout = open(sys.stdout.fileno(), "w", closefd=False)
            archive, shelf = zipfile.ZipFile(HERE / "archive", "w"), shelve.open(str(HERE / "shelf"), writeback=True)
            archive.writestr("a", "zipped"), shelf.setdefault("a", []).append("shelved"), next(unfinished := rows())
            Journal.packed, Journal.only = gzip.open(HERE / "packed", "wt"), Journal()
            Journal.packed.write("packed")

        schedule.call(leave_open).every_minute(){surroundings}
    """)
    site.run("run")
    assert (site.statuses(), site.output("leave_open")) == (["succeeded"], "closed\n")
    assert zipfile.Path(site.folder / "archive", "a").read_text() == "zipped"
    assert gzip.decompress((site.folder / "packed").read_bytes()) == b"packed"
    with shelve.open(str(site.folder / "shelf")) as shelf:
        assert shelf["a"] == ["shelved"]
    assert (site.folder / "generator").exists()
