from contextlib import chdir

import pytest

from schedtui_engine.base.errors import BadInput
from schedtui_engine.config import env_file
from schedtui_engine.config.loading import load_settings
from tests.support.site import Site


@pytest.fixture
def here(tmp_path):
    (tmp_path / "schedtui.toml").write_text('env_file = ".env"\n')
    with chdir(tmp_path):
        yield tmp_path


def values(folder, text, **environ):
    (folder / ".env").write_bytes(text)
    return {name: each.value for name, each in env_file.read(folder / ".env", environ).items()}


def test_it_ranks_below_the_environment_and_above_the_settings_file(here):
    (here / "schedtui.toml").write_text('env_file = ".env"\nhost = "toml"\nprefix = "toml_"\nstate = "${URL}"')
    (here / ".env").write_text("SCHEDTUI_HOST=file\nSCHEDTUI_PREFIX=file_\nURL=redis://file/1\n")
    settings = load_settings(environ={"SCHEDTUI_HOST": "real"})
    assert (settings.host, settings.prefix, settings.state) == ("real", "file_", "redis://file/1")
    assert load_settings(environ={"URL": "redis://real/1"}).state == "redis://real/1"


def test_the_environment_wins_inside_a_value_too(here):
    assert values(here, b"SCHEDTUI_HOST=${UNSET}\nOTHER=a${UNSET}", SCHEDTUI_HOST="real") == {"OTHER": "a"}
    assert values(here, b"HOST=file\nURL=redis://${HOST}/${DB:-3}", HOST="real") == {"URL": "redis://real/3"}


def test_its_paths_start_at_its_own_folder(here):
    (here / "etc").mkdir()
    (here / "etc/shop.env").write_text("SCHEDTUI_SCHEDULE=../app/jobs.py\nSCHEDTUI_STATE=state.db")
    settings = load_settings(environ={"SCHEDTUI_ENV_FILE": "etc/shop.env"})
    assert (settings.schedule, settings.state) == (str(here / "etc/../app/jobs.py"), str(here / "etc/state.db"))


def test_a_missing_file_is_an_error_unless_it_is_switched_off(here):
    with pytest.raises(BadInput, match=r"\.env, which does not exist"):
        load_settings(environ={})
    assert load_settings(environ={"SCHEDTUI_ENV_FILE": ""}).env_file == ""


@pytest.mark.parametrize(
    "saved",
    [
        b'\xef\xbb\xbfSCHEDTUI_HOST=a\r\nKEY="one\r\ntwo"\r\n',
        b"\n\texport\tschedtui_host = 'a'  # The name.\n\nPASSED_ON\nKEY=\"one\\ntwo\"  ",
        b'SCHEDTUI_HOST=a\rKEY="one\rtwo"\r',
    ],
)
def test_a_file_as_people_save_it_equals_a_clean_one(here, saved):
    assert values(here, saved) == {"SCHEDTUI_HOST": "a", "KEY": "one\ntwo"}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (b"A=1\n\n\nKEY: s3cret", ".env:4: this line is not NAME=value"),
        (b"KEY:s3cret", ".env:1: this line is not"),
        (b'A=1\nKEY="s3cret\nB=2', ".env:2: .* quote"),
        (b"KEY=s3\0cret", ".env:1: "),
        ("KEY=s3cret".encode("utf-16"), "not UTF-8"),
        (b"\nSCHEDTUI_STAT=s3cret", r".env:2: .* Did you mean SCHEDTUI_STATE\?"),
        (b"SCHEDTUI_MAX_ATTEMPTS=many", ".env:1: max_attempts cannot be 'many'"),
        (b"SCHEDTUI_STATE=${UNSET:-}", ".env:1: state is empty"),
        (b"SCHEDTUI_STATE=${UNSET}/state.db", ".env:1: SCHEDTUI_STATE uses the variable UNSET, which is empty or not"),
        (b"HOOK=${UNSET}\nschedtui_alerts=${HOOK}", ".env:2: SCHEDTUI_ALERTS uses the variable HOOK"),
        (b"SCHEDTUI_SCHEDULE=other.py", ".env:1: .* cannot name another schedule"),
        pytest.param(b"A=0123456789\n" + b"A=${A}${A}\n" * 99, ".env:15: a value is limited", id="doubling"),
    ],
)
def test_a_bad_file_is_refused_with_its_place(here, text, complaint):
    (here / ".env").write_bytes(text)
    with pytest.raises(BadInput, match=complaint) as caught:
        load_settings(environ={})
    assert "s3cret" not in str(caught.value)


def test_the_schedule_and_its_tasks_get_the_variables(tmp_path):
    with Site(tmp_path, SHADE="real") as site:
        site.configure(env_file=".env").write("""
            schedule.call(note, os.environ["COLOUR"]).name("loaded").every_minute()
            schedule.call(lambda: note(os.environ["COLOUR"])).name("function").every_minute()
            schedule.exec("echo $COLOUR $SHADE >> notes").every_minute()
        """)
        (tmp_path / ".env").write_text("COLOUR=blue\nSHADE=file\n")
        site.run("--schedule", site.schedule, "run", cwd="/")
        assert site.notes() == ["blue", "blue", "blue real"]


def test_text_reaches_a_program_as_utf8_in_any_locale(tmp_path):
    with Site(tmp_path, LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0", SCHEDTUI_SCHEDULE="crontab") as site:
        (tmp_path / ".env").write_text("WHO=Zoë\n")
        line = "# schedtui: name=greet\n* * * * * echo $WHO $WHAT è > notes\n"
        (tmp_path / "crontab").write_text(f"HOME={tmp_path}\nWHAT=café\n{line}")
        site.configure(env_file=".env").run("run")
        assert site.notes() == ["Zoë café è"]


def test_a_task_in_another_folder_finds_the_file_that_a_variable_names(tmp_path):
    with Site(tmp_path, SCHEDTUI_ENV_FILE=".env") as site:
        (tmp_path / ".env").write_text("SCHEDTUI_STATE=.schedtui/production.db\n")
        site.write(f"schedule.exec({site.shell('ledger')!r}).name('nested').every_minute().cwd('/')").run("run")
        assert "nested" in site.output("nested")
