"""Every secret here contains `s3cr3t`, which must reach nothing that is stored, sent or printed."""

import os
import sqlite3
from contextlib import closing

from tests.support.cli import until


def everything(site, web, *printed):
    stored = [
        file.read_bytes().decode(errors="replace") for file in (site.folder / ".schedtui").rglob("*") if file.is_file()
    ]
    queries = [site.call(*words, code=None).out for words in (["list"], ["ledger"], ["metrics"], ["status"], ["audit"])]
    return "\n".join([*stored, *queries, *printed, *(each.body for each in web.requests)])


def test_no_secret_is_stored_sent_or_printed(site, web):
    site.env["OUTER_TOKEN"] = "outer-s3cr3t"
    (site.folder / ".env").write_text("FILE_PASSWORD=file-s3cr3t\n")
    (site.folder / "crontab").write_text(
        "CRON_SECRET=cron-s3cr3t\n* * * * * PGPASSWORD=s3cr3t echo $CRON_SECRET --password=s3cr3t; false\n"
    )
    hook = f"json://{web.address}/hook-s3cr3t-1"
    site.configure(alerts=[hook], env_file=".env").write(f"""
        os.environ["LATE_KEY"] = "late-s3cr3t"

        def split():
            for piece in ("own-s3", "cr3t name\\n"):
                os.write(1, piece.encode())
                time.sleep(0.1)
            raise OSError({hook!r} + " " + os.environ["API_KEY"] + " " + os.environ["LATE_KEY"])

        def leaks(run):
            run.progress(1, note=os.environ["OUTER_TOKEN"])
            raise KeyError(os.environ["OUTER_TOKEN"])

        (schedule.call(split).hourly().env(API_KEY="own-s3cr3t", SORT_KEY="name")
            .healthcheck("http://{web.address}/check").after(leaks))
        schedule.exec("echo $OUTER_TOKEN $FILE_PASSWORD; echo mysql -ps3cr3t; false").hourly()
        schedule.exec("true").name("filtered").hourly().when(lambda: int(os.environ["FILE_PASSWORD"]))
        schedule.crontab("crontab")

        @schedule.dynamic()
        def customers(tasks):
            tasks.exec("echo $THEIR_KEY; false").name("customer").hourly().env(THEIR_KEY="their-s3cr3t")
    """)
    ran = site.run("run", code=1)
    assert site.statuses() == ["failed"] * 5
    assert site.output("split").startswith("*** name\n")
    assert [line for line in everything(site, web, ran.out, ran.err).split() if "s3cr3t" in line] == []


def test_a_load_error_is_masked(site, web):
    site.env["OUTER_TOKEN"] = "outer-s3cr3t"
    site.configure(alerts=[f"json://{web.address}/"]).write("schedule.exec('true').hourly()").run("run")
    failed = site.write("int(os.environ['OUTER_TOKEN'])").advance(60).run("run", code=2)
    assert "***" in failed.err
    assert len(web.requests) == 1
    assert "s3cr3t" not in everything(site, web, failed.err)


def test_a_secret_argument_is_shown_nowhere_and_is_stored_only_while_the_run_can_be_retried(site):
    site.write("""
        (schedule.exec("echo $SCHEDTUI_PARAM_API_TOKEN | tee -a notes; test -e go").name("a").by_hand()
            .params(api_token=str, day=3).on_success(lambda run: note(run.params["api_token"])))
    """)

    def selected(table):
        with closing(sqlite3.connect(site.state[0])) as database:
            return repr(database.execute(f"SELECT * FROM schedtui_{table}").fetchall())

    shown = [site.run("run-now", "a", "--set", f"api_token=s3cr3t-{number}", code=1).out for number in (1, 2)]
    shown += [site.call(*words).out for words in (["ledger"], ["--json", "ledger"], ["audit"], ["logs", "a"])]
    assert site.output("a") == "***\n"
    assert "s3cr3t" not in "".join(shown) + selected("runs")
    first, second = site.rows()
    site.touch()
    site.run("retry", first.id)
    site.call("resolve", second.id)
    assert site.notes() == ["s3cr3t-1", "s3cr3t-2", "s3cr3t-1", "s3cr3t-1"]
    assert [row.params for row in site.rows()] == [{"api_token": "***", "day": 3}] * 2
    assert "s3cr3t" not in selected("ledger")


def test_a_cancelled_run_keeps_no_secret_argument(site):
    site.write("schedule.exec(HANG).name('a').by_hand().params(api_token=str).uses('api')").work()
    until(site.resident_runners)
    for number in (1, 2):
        site.call("run-now", "a", "--set", f"api_token=s3cr3t-{number}", "--no-wait")
        until(lambda: "running" in site.advance(1).statuses())
    for row in sorted(site.rows(), key=lambda row: row.status == "running"):
        site.call("cancel", row.id)
    until(lambda: site.advance(1).statuses() == ["cancelled"] * 2)
    assert "s3cr3t" not in repr(site.rows())
    assert "lost its secret param" in site.call("retry", row.id, code=1).err


def test_a_task_of_another_user_inherits_none_of_the_schedulers_secrets(site, web):
    site.env |= {"PGPASSWORD": "x", "TOPIC": "ourtopic", "SORT_KEY": "name"}
    site.configure(alerts=[f"json://{web.address}/${{TOPIC}}"]).write("""
        NAMES = ("PGPASSWORD", "TOPIC", "SORT_KEY", "OWN_TOKEN")
        with schedule.group().hourly().user("nobody").cwd("/").env(OWN_TOKEN="given"):
            schedule.exec("; ".join(f'test -z "${name}" || echo {name}' for name in NAMES)).name("command")
            schedule.call(lambda: print(*filter(os.environ.get, NAMES), sep="\\n")).name("function")
    """).run("run", code=None)
    for name in ("command", "function"):
        if os.geteuid() == 0:
            assert site.output(name) == "SORT_KEY\nOWN_TOKEN\n"
        else:
            assert "only a runner that is root" in site.rows(name)[0].last.error
