"""Each queue, with its own worker, on a real Redis."""

import gc
import os
import signal
import subprocess
import sys
import uuid

import pytest
import redis
from msgspec.structs import replace

from schedtui_engine.base.errors import JobFailed, LoadError
from schedtui_engine.definition.loading import check
from schedtui_engine.definition.queues import jobs
from schedtui_engine.model.ledger import Status
from schedtui_engine.processes.script import result_of_error
from tests.support.servers import RedisServer

# Each `work` reports its argument and job id, and fails while the key `broken` is set.
COMMON = """
import redis
URL = {url!r}
db = redis.Redis.from_url(URL)
def report(text, job_id):
    db.rpush("done", f"{{text}} {{job_id}}")
    if db.exists("broken"):
        raise ValueError("card declined")
"""
APPS = {
    "celery": """
import celery
app = celery.Celery("app", broker=URL, backend=URL, set_as_current=False)
@app.task(bind=True, shared=False)
def work(self, text): report(text, self.request.id)
@app.task(ignore_result=True, shared=False)
def forgetful(): pass
@app.task(shared=False)
def fine(*results): pass
@app.task(shared=False)
def fragile(*results): report("fragile", "")
""",
    "rq": """
import rq, rq.decorators
@rq.decorators.job("default", connection=db)
def work(text): report(text, rq.get_current_job().id)
@rq.decorators.job("default", connection=db, result_ttl=0)
def forgetful(): pass
def plain(text): report(text, rq.get_current_job().id)
""",
    "dramatiq": """
import dramatiq, dramatiq.brokers.redis, dramatiq.results.backends
from dramatiq.middleware import CurrentMessage
broker = dramatiq.brokers.redis.RedisBroker(url=URL)
broker.add_middleware(dramatiq.results.Results(backend=dramatiq.results.backends.RedisBackend(url=URL)))
broker.add_middleware(CurrentMessage())
broker.declare_queue("urgent")
dramatiq.set_broker(broker)
@dramatiq.actor(store_results=True, max_retries=0)
def work(text): report(text, CurrentMessage.get_current_message().message_id)
@dramatiq.actor
def forgetful(): pass
""",
}
# The workers serve only the queue `urgent`, so a job arrives only if its options were heeded.
WORKERS = {
    "celery": "celery -A app worker --pool=solo -Q urgent --without-mingle --without-gossip",
    "rq": "rq.cli worker urgent --worker-class rq.SimpleWorker --url {url}",
    "dramatiq": "dramatiq app --processes 1 --threads 1 --queues urgent",
}
OPTIONS = {"celery": "queue='urgent'", "rq": "queue='urgent'", "dramatiq": "queue_name='urgent'"}


@pytest.fixture(autouse=True)  # So that it outlives the project and its modules.
def broker():
    with RedisServer() as server:
        yield server
        gc.collect()  # A Celery result talks to its backend as it is freed.


@pytest.fixture(params=APPS)
def queue(request, project, broker):
    project.write("app.py", COMMON.format(url=broker.url) + APPS[request.param])
    return request.param


@pytest.fixture
def db(project, broker, queue):
    command = [sys.executable, "-m", *WORKERS[queue].format(url=broker.url).split()]
    with (
        subprocess.Popen(command, cwd=project.folder, process_group=0) as worker,
        redis.Redis.from_url(broker.url, socket_timeout=60) as db,
    ):
        yield db
        os.killpg(worker.pid, signal.SIGKILL)  # RQ can miss a SIGTERM that comes as a job ends.


def done(db):
    return db.blpop("done", 50)[1].decode().split()


def test_a_job_is_handed_over_with_its_slot_and_can_be_awaited(project, queue, db, run):
    loaded = project.load(f"""
        import app
        with s.group().daily().queue_options({OPTIONS[queue]}):
            s.job(app.work, lambda run: run.scheduled_for.isoformat())
            s.job("app:work", text="awaited").wait_for_result().timeout(60)
    """)
    hand_over, wait = (definition.work.call for definition in loaded.definitions.values())

    assert hand_over(run) is Status.QUEUED
    slot, job_id = done(db)
    assert (slot, uuid.UUID(job_id).version) == ("2026-06-01T01:00:00+01:00", 5)
    hand_over(replace(run, attempt=2))
    assert done(db)[1] == job_id
    hand_over(replace(run, slot=run.slot + 86400))
    assert done(db)[1] != job_id

    db.set("broken", 1)
    with pytest.raises(JobFailed, match="card declined") as failure:
        wait(run)
    # With no id in it, failures with one cause share a line, and `ack` can tell another exception from this one.
    result = result_of_error(failure.value, captured=False)
    assert (result.summary, "schedtui_engine" in result.error) == ("ValueError: card declined", False)
    db.delete("broken")
    assert wait(replace(run, attempt=2)) is Status.SUCCEEDED
    assert db.llen("done") == 2


@pytest.mark.parametrize("queue", ["rq"], indirect=True)
def test_a_plain_function_goes_to_the_rq_queue_in_its_options(project, db, run):
    body = "import app, rq\ns.job(app.plain, 'hi').daily().queue_options(queue=rq.Queue('urgent', connection=app.db))"
    assert project.definition(body).work.call(run) is Status.QUEUED
    assert done(db)[0] == "hi"


@pytest.mark.parametrize("fault", ["stop", "freeze"])
def test_a_broker_that_is_away_fails_the_attempt(project, broker, queue, run, monkeypatch, fault):
    monkeypatch.setattr(jobs, "ANSWER_SECONDS", 0.5)
    work = project.definition("import app\ns.job(app.work, 'hi').daily()").work
    getattr(broker, fault)()
    with pytest.raises(Exception, match=r"did not answer|Connection refused"):
        work.call(run)


def test_a_job_that_cannot_work_is_refused(project, queue):
    for chain, cause in [
        ("s.job({work}, 1).daily().timeout(5)", "add wait_for_result"),
        ("s.job({work}, 1).daily().without_overlapping()", "add wait_for_result"),
        ("s.job({work}).daily()", "does not fit"),
        ("s.job({forgetful}).daily().wait_for_result()", "wait_for_result"),
    ]:
        message = project.refusal("import app; " + chain.format(work="app.work", forgetful="app.forgetful"))
        assert message.startswith("schedule.py:2: ")
        assert cause in message
        loaded = project.load(chain.format(work="'app:work'", forgetful="'app:forgetful'"))
        with pytest.raises(LoadError, match=f"schedule.py:2: .*{cause}"):
            check(loaded)


@pytest.mark.parametrize("queue", ["celery"], indirect=True)
def test_a_celery_signature_brings_its_arguments(project, db, run):
    loaded = project.load("import app\ns.job(app.work.s('hi').set(queue='urgent')).daily().wait_for_result()")
    (task,) = loaded.release.tasks
    assert loaded.definitions[task.id].work.call(run) is Status.SUCCEEDED
    assert (task.name, done(db)[0]) == ("app.work('hi')", "hi")


@pytest.mark.parametrize("queue", ["celery"], indirect=True)
def test_a_chain_a_group_and_a_chord_have_their_true_outcomes(project, db, run):
    loaded = project.load("""
        import app
        from celery import chain, chord, group
        fine, fragile = (lambda task=task: task.s().set(queue="urgent") for task in (app.fine, app.fragile))
        for number, canvas in enumerate([
            chain(fragile(), fine()),
            chain(fine(), fragile()),
            group(fine(), fragile()),
            chord([fine(), fragile()], fine()),
            chord([fine(), fine()], fragile()),
            chain(fragile(), group(fine(), fine())),
            group(chain(fragile(), fine()), fine()),
        ]):
            s.job(canvas).name(str(number)).daily().wait_for_result()
    """)
    for definition in loaded.definitions.values():
        assert definition.work.call(run) is Status.SUCCEEDED
        db.set("broken", 1)
        with pytest.raises(JobFailed, match="card declined"):
            definition.work.call(replace(run, slot=run.slot + 86400))
        db.delete("broken")
    assert db.llen("done") == 14


@pytest.mark.parametrize("queue", ["celery"], indirect=True)
def test_a_wait_that_could_never_end_is_refused(project, queue):
    for signature in [
        "app.forgetful.s()",
        "app.fine.s().set(ignore_result=True)",
        "app.fine.s() | app.forgetful.si()",
        "celery.group(app.fine.s(), app.forgetful.s())",
        "celery.chord([app.fine.s()], app.forgetful.si())",
    ]:
        assert "ignore_result" in project.refusal(f"import app, celery; s.job({signature}).daily().wait_for_result()")


@pytest.mark.parametrize("target", ["app.work", "'app:work'"])
def test_many_jobs_share_their_connections(project, broker, queue, run, target):
    work = project.definition(f"import app\ns.job({target}, 'hi').every_minute()").work
    work.call(run)
    with redis.Redis.from_url(broker.url) as db:
        before = db.info("stats")["total_connections_received"]
        for minute in range(1, 50):
            assert work.call(replace(run, slot=run.slot + 60 * minute)) is Status.QUEUED
        assert db.info("stats")["total_connections_received"] == before


@pytest.mark.parametrize(
    ("queue", "eager"),
    [
        ("celery", "app.app.conf.task_always_eager = True; s.job(app.work, 'hi').daily()"),
        ("rq", "s.job(app.plain, 'hi').daily().queue_options(queue=rq.Queue(connection=app.db, is_async=False))"),
        ("rq", "s.job(app.forgetful).daily().queue_options(queue=rq.Queue(connection=app.db, is_async=False))"),
    ],
    indirect=["queue"],
)
def test_a_job_that_its_queue_runs_at_once_has_its_true_outcome(project, broker, queue, run, eager):
    work = project.definition(f"import app, rq; {eager}").work
    assert work.call(run) is Status.SUCCEEDED
    if "forgetful" not in eager:
        with redis.Redis.from_url(broker.url) as db, pytest.raises(JobFailed, match="card declined"):
            db.set("broken", 1)
            work.call(replace(run, slot=run.slot + 86400))
