import os
import secrets
from contextlib import asynccontextmanager
from html import escape
from pathlib import Path
from typing import Annotated
from zoneinfo import ZoneInfo

from fastapi import Depends, FastAPI, Header, HTTPException
from fastapi.responses import HTMLResponse, PlainTextResponse, RedirectResponse
from fastapi.security import HTTPBasic, HTTPBasicCredentials
from pydantic import BaseModel
from sqlalchemy import select

import schedtui
from shop.database import Customer, Digest, Session

SCHEDULE = Path(__file__).parents[1] / "schedule.py"
PASSWORD = os.environ["ADMIN_PASSWORD"].encode()


@asynccontextmanager
async def lifespan(_):
    async with schedtui.embedded(schedule=SCHEDULE):
        yield


app = FastAPI(lifespan=lifespan)
scheduler = schedtui.Client(schedule=SCHEDULE)  # One for all requests. Its calls block, so the routes are plain `def`.


@app.exception_handler(schedtui.StoreUnavailable)
def store_is_down(_request, _error):
    return PlainTextResponse("The scheduler's database is not answering. Try again shortly.", 503)


class SignUp(BaseModel):
    name: str
    zone: ZoneInfo  # A zone that does not exist is refused here, before it can reach the schedule.


@app.post("/customers", status_code=201)
def sign_up(form: SignUp):
    customer = Customer(name=form.name, zone=form.zone.key)
    with Session.begin() as session:
        session.add(customer)
    return {"id": customer.id}


def admin(credentials: Annotated[HTTPBasicCredentials, Depends(HTTPBasic())]) -> str:
    if not (PASSWORD and secrets.compare_digest(credentials.password.encode(), PASSWORD)):
        raise HTTPException(401, headers={"WWW-Authenticate": "Basic"})
    return credentials.username


@app.post("/admin/customers/{id}/resync")
def resync(id: int, user: Annotated[str, Depends(admin)], sec_fetch_site: Annotated[str, Header()] = "same-origin"):
    if sec_fetch_site != "same-origin":  # A browser would send the password with another site's form too.
        raise HTTPException(403)
    with Session() as session:
        if not session.get(Customer, id):
            raise HTTPException(404)
    scheduler.as_user(user).run_now("resync", customer=id)
    return RedirectResponse("/admin", 303)


@app.get("/admin", response_class=HTMLResponse, dependencies=[Depends(admin)])
def admin_page():
    with Session() as session:
        days = {}
        for digest in session.scalars(select(Digest)):
            days.setdefault(digest.customer_id, []).append(str(digest.day))
        customers = "".join(customer_row(each, days.get(each.id, [])) for each in session.scalars(select(Customer)))
    tasks = "".join(map(task_row, scheduler.tasks()))
    return f"""<!doctype html><title>Admin</title><style>th, td {{ text-align: left; padding-right: 2em }}</style>
<h1>Tasks</h1>
<table><tr><th>Task<th>Last run<th>Result<th>Next run</tr>{tasks}</table>
<h1>Customers</h1>
<table><tr><th>Name<th>Zone<th>Digests<th>Syncs<th></tr>{customers}</table>"""


def task_row(task: schedtui.TaskInfo) -> str:
    def local(moment):
        return f"{moment.astimezone(ZoneInfo(task.timezone)):%Y-%m-%d %H:%M %Z}"

    run = task.last_run
    last = (local(run.slot), f"{run.status} {run.summary or ''}".strip()) if run else ("never", "")
    return f"<tr>{cells(task.name, *last, ''.join(map(local, task.next_runs)))}</tr>"


def customer_row(customer: Customer, days: list[str]) -> str:
    button = f'<form method="post" action="/admin/customers/{customer.id}/resync"><button>Re-sync</button></form>'
    return f"<tr>{cells(customer.name, customer.zone, ', '.join(days), customer.syncs)}<td>{button}</td></tr>"


def cells(*values) -> str:
    return "".join(f"<td>{escape(str(value))}</td>" for value in values)
