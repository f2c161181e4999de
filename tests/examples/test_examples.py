import sqlite3
import subprocess
import tarfile
from contextlib import closing

import psycopg

from tests.support.cli import until


def test_tour_bills_each_minute_once_through_an_outage(example):
    with example("tour") as site:
        runner = site.at("2026-03-02T10:01:30Z").work()
        until(lambda: site.statuses("backup") == ["succeeded"])
        site.at("2026-03-02T10:21:30Z")
        until(lambda: site.statuses("bill") == ["succeeded"] * 21 and site.statuses("backup")[-1] == "succeeded")
        until(lambda: "replayed" in site.text("out/notes.log"))
        runner.terminate()
        until(lambda: site.advance(1) and runner.poll() is not None)

        with closing(sqlite3.connect(site.folder / "out/books.db")) as books:
            billed = [row for (row,) in books.execute("SELECT row FROM rows")]
        assert billed == [f"standard for 2026-03-02 10:{minute:02}" for minute in range(1, 22)]
        assert site.text("out/digest.log") == "the digest for today\n"
        assert "stock: attempt 1 failed" in site.text("out/notes.log")


def test_crontab_runs_unchanged_and_keeps_what_it_owes_when_it_becomes_python(example, tmp_path):
    (tmp_path / "documents").mkdir()
    (tmp_path / "documents/contract.txt").write_text("signed")
    with example("crontab", HOME=str(tmp_path)) as site:
        assert site.json("--schedule", "crontab", "check")["notices"] == []
        site.at("2026-03-02T10:00:00Z").run("--schedule", "crontab", "run")
        assert site.output("disk-report").startswith("disk in use:")
        site.schedule.write_text(site.run("import-crontab", "crontab").out)
        site.at("2026-03-04T10:05:00Z").run("run")
        assert sorted(path.name for path in (tmp_path / "backups").iterdir()) == ["2026-03-03.tgz", "2026-03-04.tgz"]
        with tarfile.open(tmp_path / "backups/2026-03-03.tgz") as backup:
            assert backup.extractfile("documents/contract.txt").read() == b"signed"


def test_django_and_celery_write_and_send_each_missed_invoice(example, database, redis_server):
    broker = f"{redis_server.url.removesuffix('/0')}/9"
    with example("django_celery", DATABASE_URL=database, REDIS_URL=broker, SECRET_KEY="k") as site:
        here = {"cwd": site.folder, "env": site.env, "stdout": subprocess.DEVNULL}
        for words in (["makemigrations", "shop"], ["migrate"]):
            subprocess.run([site.python, "manage.py", *words], check=True, **here)
        site.run("check")
        site.at("2026-03-02T10:00:00Z").run("run")
        with subprocess.Popen(
            [site.python, "-m", "celery", "-A", "shop.celery", "worker", "-P", "solo"], **here
        ) as worker:
            try:
                site.at("2026-03-04T10:05:00Z").run("run")
            finally:
                worker.kill()
        ran = [(row["task"], row["status"]) for row in site.json("ledger") if row["attempts"]]
    assert sorted(ran) == [
        (name, "succeeded") for name in ("clear-sessions", *["send-invoice"] * 2, *["write-invoice"] * 2)
    ]
    with psycopg.connect(database) as shop:
        invoices = shop.execute("SELECT day::text, sent FROM shop_invoice ORDER BY id").fetchall()
    assert invoices == [("2026-03-03", True), ("2026-03-04", True)]
