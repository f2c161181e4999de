import html
import re
import socket
import sqlite3
import subprocess
from contextlib import closing, contextmanager
from pathlib import Path

import httpx
import psutil

from tests.support.cli import until

PROJECT = Path(__file__).parents[2]
# Python imports this in every process, so the web workers and their schedulers all follow the test's clock.
SITECUSTOMIZE = """
import sys
sys.path.append({project!r})
from schedtui_engine.base.clock import Clock
from tests.support.cli import FileClock

clock = FileClock({clock!r})
Clock.now, Clock.monotonic, Clock.real_wait, Clock.of_the_store = clock.now, clock.monotonic, clock.real_wait, clock
"""


@contextmanager
def serving(app, workers):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    log = app.folder / "web.log"
    command = [app.python, "-m", "uvicorn", "shop.web:app", f"--port={port}", f"--workers={workers}"]
    with log.open("w") as file:
        server = subprocess.Popen(
            [*command, "--timeout-worker-healthcheck=120"], cwd=app.folder, env=app.env, stdout=file, stderr=file
        )
    family = []
    try:
        until(lambda: log.read_text().count("startup complete") == workers or server.poll() is not None, 120)
        assert server.poll() is None, log.read_text()
        family = psutil.Process(server.pid).children(recursive=True)
        with httpx.Client(
            base_url=f"http://127.0.0.1:{port}", auth=("ada", "s3cret"), trust_env=False, timeout=60
        ) as web:
            yield web
    finally:
        server.terminate()
        server.wait(120)
        print(log.read_text())
    until(lambda: not any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in family))


def admin_rows(web):
    rows = (re.findall("<td>(.*?)</td>", row) for row in web.get("/admin").raise_for_status().text.split("<tr>"))
    return {html.unescape(cells[0]): cells[1:] for cells in rows if cells}


def test_service_under_four_web_workers(example, tmp_path):
    app = example("fastapi", ADMIN_PASSWORD="s3cret", PYTHONPATH=str(tmp_path / "hook"))
    app.env.pop("DATABASE_URL", None)
    (tmp_path / "hook").mkdir()
    (tmp_path / "hook/sitecustomize.py").write_text(
        SITECUSTOMIZE.format(project=str(PROJECT), clock=str(app.clock.path))
    )
    subprocess.run([app.python, "-m", "shop.database"], cwd=app.folder, env=app.env, check=True)

    with serving(app.at("2026-03-03T07:58:00+09:00"), workers=4) as web:
        until(lambda: admin_rows(web)["count-customers"][:2] == ["2026-03-02 22:58 UTC", "succeeded"])
        app.advance(30)
        for name, zone, code in [("<b>Aiko", "Asia/Tokyo", 201), ("Bea", "Europe/Lisbon", 201), ("X", "Mars", 422)]:
            assert web.post("/customers", json={"name": name, "zone": zone}).status_code == code
        app.advance(30)
        assert until(lambda: admin_rows(web).get("digest-1")) == ["never", "", "2026-03-03 08:00 JST"]
        until(lambda: admin_rows(web)["count-customers"][:2] == ["2026-03-02 22:59 UTC", "succeeded"])
        app.advance(60)
        # A scheduler that has yet to read the new customers leaves their tasks out of its tick.
        until(lambda: admin_rows(web).get("digest-1", [])[:2] == ["2026-03-03 08:00 JST", "succeeded"])
        assert until(lambda: admin_rows(web).get("digest-2")) == ["never", "", "2026-03-03 08:00 WET"]

        button = re.search('action="(.*?)"', admin_rows(web)["Bea"][-1])[1]
        assert web.post(button, auth=("eve", "guess")).status_code == 401
        assert web.post(button, headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
        assert web.post(button).status_code == 303
        until(lambda: admin_rows(web)["resync"][1] == "succeeded")
        until(lambda: admin_rows(web)["count-customers"][:2] == ["2026-03-02 23:00 UTC", "succeeded"])
        rows = admin_rows(web)
        assert (rows["<b>Aiko"][1:3], rows["Bea"][1:3]) == (["2026-03-03", "0"], ["", "1"])
        assert "<b>" not in web.get("/admin").text

    with closing(sqlite3.connect(app.folder / "shop.db")) as shop:
        assert [at[11:16] for (at,) in shop.execute("SELECT at FROM customer_counts")] == ["22:58", "22:59", "23:00"]
        assert shop.execute("SELECT count(*) FROM digests").fetchone() == (1,)
    assert [line["user"] for line in app.ask("audit") if line["action"] == "run-now"] == ["ada"]
