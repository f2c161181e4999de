import os
from contextlib import chdir

import pytest

from schedtui_engine.base.errors import BadInput
from schedtui_engine.config.loading import load_settings
from schedtui_engine.config.settings import RUN_VARIABLES


@pytest.fixture(autouse=True)
def here(tmp_path):
    with chdir(tmp_path):
        yield tmp_path


def test_defaults_put_the_state_beside_the_schedule(here):
    settings = load_settings(environ={})
    assert settings.schedule == str(here / "schedule.py")
    assert settings.location == str(here / ".schedtui" / "production.db")
    assert settings.host == os.uname().nodename


def test_flag_beats_variable_beats_file(here):
    (here / "schedtui.toml").write_text('host = "file"\nprefix = "file_"\nenvironment = "file"\n')
    settings = load_settings(host="flag", prefix=None, environ={"SCHEDTUI_HOST": "env", "SCHEDTUI_PREFIX": "env_"})
    assert (settings.host, settings.prefix, settings.environment) == ("flag", "env_", "file")


def test_variables_are_read_as_their_types():
    variables = {"AUTO_CATCH_UP": "No", "MAX_ATTEMPTS": " 7", "ALERTS": "mailto://a/?to=b,c, json://d  json://e"}
    settings = load_settings(environ={f"SCHEDTUI_{name}": value for name, value in variables.items()})
    assert (settings.auto_catch_up, settings.max_attempts) == (False, 7)
    assert settings.alerts == ("mailto://a/?to=b,c", "json://d", "json://e")


def test_variables_of_a_run_or_of_kubernetes_are_no_settings():
    links = ("SCHEDTUI_SERVICE_HOST", "SCHEDTUI_PORT", "SCHEDTUI_METRICS_PORT_9464_TCP_ADDR")
    assert load_settings(environ=dict.fromkeys((*RUN_VARIABLES, *links), "x")) == load_settings(environ={})


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("schedtui.toml", b"\xef\xbb\xbfmax_attempts = 9\r\n\r\n"),
        ("schedtui.toml", b"\tMax-Attempts\t= 9"),
        ("pyproject.toml", b"\xef\xbb\xbf[project]\r\nname = 'x'\r\n[tool.schedtui]\r\nmax_attempts = 9\r\n"),
    ],
)
def test_files_as_people_save_them(here, name, text):
    (here / name).write_bytes(text)
    assert load_settings(environ={}).max_attempts == 9


def test_pyproject_of_other_tools_is_not_parsed(here):
    (here / "pyproject.toml").write_text('dependencies = ["schedtui"]\nnot toml')
    assert load_settings(environ={}).max_attempts == 3


def test_paths_in_a_file_start_at_its_folder_and_others_here(here):
    (here / "app").mkdir()
    (here / "schedtui.toml").write_text('schedule = "app/jobs.py"')
    (here / "app/schedtui.toml").write_text('state = "sqlite:///data/${NAME}.db"')
    assert load_settings(environ={"NAME": "a"}).state == str(here / "app/data/a.db")
    assert load_settings(state="b.db", environ={}).state == str(here / "b.db")
    assert load_settings(state="redis://cache/1", environ={}).state == "redis://cache/1"


def test_symlink_to_a_release_is_kept(here):
    (here / "release").mkdir()
    (here / "current").symlink_to("release")
    expected = str(here / "current/schedule.py")
    assert load_settings(schedule="current/schedule.py", environ={}).schedule == expected
    with chdir("current"):
        assert load_settings(environ={"PWD": str(here / "current")}).schedule == expected
        assert load_settings(environ={"PWD": str(here)}).schedule == str(here / "release/schedule.py")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("\n\nmax_atempts = 2", r"schedtui.toml:3: there is no setting 'max_atempts'. Did you mean max_attempts\?"),
        ('host = "a"\nmax_attempts = "many"', "schedtui.toml:2: max_attempts cannot be 'many'"),
        ("max_attempts = 0", "schedtui.toml:1: .* >= 1"),
        ("max_attempts = true", "max_attempts cannot be True"),
        ("prune_after_days = nan", "prune_after_days cannot be nan"),
        ('prefix = "a b"', "expected a letter"),
        ('\nstate = "${DATABASE_URL}"', "schedtui.toml:2: the variable DATABASE_URL is not set"),
        ('state = ""', "state is empty"),
        ('state = "$HOME/state.db"', r"schedtui.toml:1: .* Write it as \${HOME}"),
        ('timezone = "Europe/Paris"', r"schedtui.toml:1: .*Schedule\(timezone="),
        ('heartbeat_url = "hc.example/s3cret"', "heartbeat_url cannot be that: expected an http"),
        ('alerts = ["json://s3cret", 1]', "alerts cannot be that: expected a list"),
        ("\nstate = redis://:s3cret@host", "schedtui.toml:2: not valid TOML"),
        ("[tool.schedtui]\nmax_attempts = 2", "schedtui.toml:1: settings go at the top"),
        ('schedule = "app/jobs.py"\nstate = "x.db"', "schedtui.toml:2: settings belong beside the schedule"),
        pytest.param("#" * 1_000_001, "limit of 1 MB", id="huge"),
        pytest.param("a = " + "[" * 5000, "not valid TOML", id="deep"),
    ],
)
def test_bad_file_is_refused_with_its_place(here, text, complaint):
    (here / "schedtui.toml").write_text(text)
    with pytest.raises(BadInput, match=complaint) as caught:
        load_settings(environ={})
    assert "s3cret" not in str(caught.value)


@pytest.mark.parametrize(
    ("variables", "complaint"),
    [
        ({"SCHEDTUI_STAT": "x"}, "Did you mean SCHEDTUI_STATE"),
        ({"SCHEDTUI_STATE": ""}, "SCHEDTUI_STATE: state is empty"),
        ({"SCHEDTUI_STATE": "${DATABASE_URL}"}, "nothing has filled in the variable DATABASE_URL"),
        ({"SCHEDTUI_AUTO_CATCH_UP": "perhaps"}, "SCHEDTUI_AUTO_CATCH_UP: auto_catch_up cannot be 'perhaps'"),
    ],
)
def test_bad_variable_is_named(variables, complaint):
    with pytest.raises(BadInput, match=complaint):
        load_settings(environ=variables)


def test_settings_in_both_files_are_refused(here):
    (here / "schedtui.toml").write_text("max_attempts = 2")
    (here / "pyproject.toml").write_text("[tool.schedtui]\nstate = 'x.db'")
    with pytest.raises(BadInput, match="Keep them in one"):
        load_settings(environ={})
