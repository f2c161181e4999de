import pytest

from tests.support.cli import App

SHOP = """
    schedule.exec("echo dumped $SCHEDTUI_SLOT").name("backup").every_ten_minutes().replay_on_catchup()
    schedule.exec("echo warm").name("cache").every_ten_minutes()
    schedule.exec("echo trying; test -e mended").name("feed").hourly_at(30).replay_on_catchup(max_attempts=1)
"""


@pytest.fixture
def app(tmp_path):
    """Its `crontab` is a script that keeps its table in `app.crontab`, so no test reaches the machine's."""
    programs, table = tmp_path / "bin", tmp_path / "crontab.txt"
    programs.mkdir()
    (programs / "crontab").write_text(
        f"""#!/bin/sh
        if [ -e '{table}.broken' ]; then echo "cannot reach the spool" >&2; exit 1; fi
        if [ "$1" = - ]; then exec cat > '{table}'; fi
        cat '{table}' 2>/dev/null || {{ echo "no crontab for someone" >&2; exit 1; }}
        """
    )
    (programs / "crontab").chmod(0o755)
    with App(tmp_path / "shop", PATH=f"{programs}:/usr/bin:/bin", HOME=str(tmp_path)) as made:
        made.crontab = table
        yield made


@pytest.fixture
def shop(app):
    """It has ticked once, at 10:00."""
    app.write(SHOP).call("run")
    return app
