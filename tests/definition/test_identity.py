import hashlib
import sys

import pytest
from msgspec import json


@pytest.mark.parametrize(
    ("body", "key"),
    [
        ("s.exec('tar c .', 'a b').daily()", "tar c . 'a b'|0 0 * * *|UTC"),
        ("s.exec('x').name('backup').daily()", "backup"),
        ("s.exec(['x', 1]).every_ten_seconds().timezone('Asia/Tokyo')", "x 1|* * * * *|Asia/Tokyo|10s"),
        ("s.command('reports.send --team=1').daily()", "reports.send --team=1|0 0 * * *|UTC"),
        ("s.call('shop.tasks:bill', 1, z='a', b=None).daily()", "shop.tasks.bill(1, b=None, z='a')|0 0 * * *|UTC"),
        ("def f(a, b): pass\ns.call(f, object(), {'y', 'x'}).daily()", "f(<object>, {'x', 'y'})|0 0 * * *|UTC"),
        ("class C:\n    def __call__(self): pass\ns.call(C()).daily()", "C|0 0 * * *|UTC"),
        ("import functools, os\ns.call(functools.partial(os.makedirs, 'd')).daily()", "os.makedirs('d')|0 0 * * *|UTC"),
        ("s.exec('x').name('n').daily().on_every_server()", "n@web1"),
        ("s.always_on_one_server(False)\ns.exec('x').name('n').daily()", "n@web1"),
        ("s.always_on_one_server(False)\ns.exec('x').name('n').daily().on_one_server()", "n"),
    ],
)
def test_keys(project, body, key):
    assert project.task(body).key == key


def test_a_long_key_ends_in_its_digest(project):
    whole = f"{'x' * 300}|0 0 * * *|UTC"
    assert project.task("s.exec('x' * 300).daily()").key == f"{'x' * 214}#{hashlib.sha1(whole.encode()).hexdigest()}"


def test_releases_in_other_folders_and_interpreters_agree(project, monkeypatch):
    body = """
        import os, pathlib, shlex
        here = pathlib.Path(__file__).parent
        s.exec([sys.executable, here / "job.py", f"--root={here.parent}"]).daily()
        s.exec(f"{sys.executable} {os.path.abspath(__file__)} > /var/log/x").daily()
        s.call(print, here / "data").daily()
        s.command("report").daily()
    """
    for release in ("one", "release two"):
        project.write(f"{release}/pyproject.toml", "")
    first = project.load(body, "one/ops/schedule.py")
    monkeypatch.setattr(sys, "executable", "/opt/other/bin/python3.12")
    project.load(body, "release two/ops/schedule.py")
    (project.folder / "current").symlink_to("release two")
    second = project.load_file("current/ops/schedule.py")
    assert first.release.tasks == second.release.tasks
    assert first.release.tasks[0].name == "python ./job.py --root=.."
    assert second.folder == str(project.folder / "release two/ops")
    assert second.release.watched_files == (str(project.folder / "current/ops/schedule.py"),)


def test_secrets_stay_out_of_tasks(project, run):
    loaded = project.load("""
        (s.exec("pg_dump postgres://app:hunter2@db/shop").daily().description("redis://:hunter2@db")
         .env(TOKEN="hunter2").healthcheck("https://hc.example/hunter2").then_ping("https://p.example/hunter2")
         .email_output_to("hunter2@example.com").append_output_to("logs/hunter2.log"))
    """)
    (task,) = loaded.release.tasks
    assert b"hunter2" not in json.encode(task)
    assert "hunter2" in loaded.definitions[task.id].work.argv(run)[2]
    outlets = loaded.release.outlets[task.id]
    assert (outlets.output_file, outlets.appends) == (str(project.folder / "logs/hunter2.log"), True)
    assert outlets.healthchecks == ("https://hc.example/hunter2",)
    assert outlets.ping_after == ("https://p.example/hunter2",)
    assert outlets.mail_always == ("hunter2@example.com",)


def test_a_shared_key_names_both_lines(project):
    message = project.refusal("s.exec('a').name('n').daily()\ns.exec('b').name('n').hourly()")
    assert message.startswith("schedule.py:3: this task and the one at schedule.py:2 have the same key")


@pytest.mark.parametrize(("environment", "command"), [("production", "a"), ("staging", "b")])
def test_of_tasks_with_one_key_the_live_one_is_kept(project, run, environment, command):
    body = """
        s.exec('a').name('n').daily().environments('production')
        s.exec('b').name('n').daily().environments(['staging'])
    """
    loaded = project.load(body, environment=environment)
    (task,) = loaded.release.tasks
    assert (task.dormant, loaded.definitions[task.id].work.argv(run)[2]) == ("", command)


def test_hosts_see_their_own_tasks_of_one_schedule(project):
    body = "s.exec('a').daily().on_host('web1')\ns.exec('b').daily().on_every_server()"
    one, two = (project.load(body, host=host).release for host in ("web1", "web2"))
    assert [(task.dormant, task.own_host) for task in one.tasks] == [("", ""), ("", "web1")]
    assert [(task.dormant, task.own_host) for task in two.tasks] == [("only on web1", ""), ("", "web2")]
    assert one.id != two.id
    assert one.schedule_digest == two.schedule_digest
    assert one.schedule_digest != project.load(body.replace("daily", "hourly")).release.schedule_digest


def test_a_key_does_not_depend_on_how_the_schedule_is_reached(project):
    direct = project.load(f"s.exec('{project.folder}/current/job.sh').daily()", "one/schedule.py")
    (project.folder / "current").symlink_to("one")
    assert project.load_file("current/schedule.py").release.tasks == direct.release.tasks


@pytest.mark.parametrize("host", ["db1", "db2", "db3", "laptop"])
def test_tasks_of_one_name_on_different_hosts_have_the_same_keys_everywhere(project, run, host):
    body = """
        s.exec('skipped').name('n').daily().on_host('db9').environments('staging')
        s.exec('a').name('n').daily().on_host('db1')
        s.exec('b').name('n').hourly().on_host('db3', 'db2')
    """
    loaded = project.load(body, host=host)
    found = [(t.key, t.name, not t.dormant, loaded.definitions[t.id].work.argv(run)[2]) for t in loaded.release.tasks]
    assert found == [("n", "n", host == "db1", "a"), ("n@db2,db3", "n", host in ("db2", "db3"), "b")]
    assert loaded.release.schedule_digest == project.load(body, host="db1").release.schedule_digest


@pytest.mark.parametrize(("host", "command"), [("db1", "a"), ("db2", "b")])
def test_tasks_for_every_server_have_their_host_in_their_keys_already(project, run, host, command):
    body = "for c, h in ('a', 'db1'), ('b', 'db2'): s.exec(c).name('n').daily().on_host(h).on_every_server()"
    loaded = project.load(body, host=host)
    (task,) = loaded.release.tasks
    assert (task.key, loaded.definitions[task.id].work.argv(run)[2]) == (f"n@{host}", command)


@pytest.mark.parametrize("second", ["", ".on_host('db1', 'db2')"])
def test_tasks_of_one_name_that_share_a_host_are_refused_everywhere(project, second):
    message = project.refusal(f"s.exec('a').name('n').daily().on_host('db1')\ns.exec('b').name('n').daily(){second}")
    assert message.startswith("schedule.py:3: this task and the one at schedule.py:2 have the same key")


def test_unnamed_tasks_differ_by_pace_and_not_by_what_narrows_it(project):
    paces = [
        *("every_minute()", "every(minutes=45)", "every(minutes=50)", "every(days=1)", "every(days=2)", "daily()"),
        *("once_at('2030-01-01')", "once_at('2030-01-02')", "by_hand()", "cron('0 0 30 2 *')", "at_boot()"),
        *(
            "monthly_on_business_day(1)",
            "monthly_on_business_day(2)",
            "cron('5 0 0 * * * *')",
            "cron('0 0 * * * 2030')",
        ),
    ]
    assert len(project.load("\n".join(f"s.exec('x').{pace}" for pace in paces)).release.tasks) == len(paces)
    narrowed = project.task("s.exec('x').daily().starting('2027-01-01').until('2028-01-01').roll_back()")
    assert narrowed.key == "x|0 0 * * *|UTC"
    assert project.task("s.exec('x').cron('*/10 * * * * * *')").key == "x|* * * * *|UTC|10s"
