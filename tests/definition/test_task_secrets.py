import pytest
from msgspec import json

from schedtui_engine.definition.sources import with_sources
from schedtui_engine.model.record import digest
from schedtui_engine.text.masking import masked_key


@pytest.mark.parametrize("command", ["PGPASSWORD={} dump", "mysql -p{}", "curl -H 'Authorization: Bearer {}' h"])
def test_a_secret_in_a_command_is_in_no_field_and_changing_it_keeps_the_key(project, command):
    first, second = (project.task(f"s.exec({command.format(each)!r}).daily()") for each in ("hunter2", "hunter3"))
    assert first == second
    assert b"hunter" not in json.encode(first)
    unmasked = command.format("hunter2")
    assert masked_key(f"{unmasked}|0 0 * * *|UTC", unmasked) == (first.key, first.name)


def test_commands_that_differ_only_in_a_secret_are_two_tasks(project):
    release = project.load("s.exec('sync --token=a').daily()\ns.exec('sync --token=b').daily()").release
    assert [task.name for task in release.tasks] == ["sync --token=***", "sync --token=*** #2"]
    former = [digest(f"sync --token={each}|0 0 * * *|UTC") for each in "ab"]
    assert [release.former_ids[task.id] for task in release.tasks] == former
    assert "the same key" in project.refusal("s.exec('sync --token=a').daily()\n" * 2)


def test_a_key_hides_a_generated_value_but_never_depends_on_a_common_word(project, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "a1B2c3D4e5F6")
    monkeypatch.setenv("DB_PASSWORD", "postgres")
    assert project.task("s.exec('sync a1B2c3D4e5F6 -U postgres').daily()").name == "sync *** -U postgres"


def test_a_task_knows_its_own_secrets_and_those_of_the_environment(project, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "from-outside")
    release = project.load("""
        s.exec('a').daily().env(STRIPE_KEY='from-inside', SORT_KEY='name').then_ping('https://p.example/x')
        s.exec('b').daily()
    """).release
    text = "from-outside from-inside name https://p.example/x"
    assert [release.secrets_of(task).mask(text) for task in release.tasks] == [
        "*** *** name ***",
        "*** from-inside name https://p.example/x",
    ]


def test_a_task_whose_signed_url_was_once_stored_in_clear_keeps_its_history(project):
    release = project.load("s.exec('get https://h/b?sig=f00d').daily()").release
    assert release.former_ids == {
        digest("get https://h/b?sig=***|0 0 * * *|UTC"): digest("get https://h/b?sig=f00d|0 0 * * *|UTC")
    }


DYNAMIC = """
    def send(*_, **__): pass

    @s.dynamic
    def mails(tasks):
        for number, address in enumerate(["ada@example.com", "bob@example.com"]):
            for kind, task in enumerate([
                tasks.call(send, address), tasks.job(send, to=address), tasks.exec("mail -s hi", address),
                tasks.exec(["write", address]), tasks.command("mails", address),
            ]):
                task.daily(){}
"""


def test_a_dynamic_tasks_arguments_are_in_no_field(project):
    tasks = with_sources(project.load(DYNAMIC.format(".name(f'{kind}-{number}')")), 0).release.tasks
    assert b"example.com" not in json.encode(tasks)
    assert [task.summary for task in tasks[:5]] == [
        "send(...)",
        "send(...)",
        "mail -s hi ...",
        "write ...",
        "mails ...",
    ]
