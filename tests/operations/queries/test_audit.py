from schedtui_engine.operations.queries.audit import audit_trail
from tests.support.world import at, schedule_of


def hourly(task):
    return task.hourly()


def deploys(world, **period):
    return [(line.host, line.detail) for line in reversed(audit_trail(world.operator, **period))]


def test_deploy_lists_what_it_did_to_each_task(world):
    world.tick("12:00", schedule_of(a=hourly, b=hourly, c=hourly, d=hourly, same=hourly))
    second = schedule_of(
        b=lambda task: task.daily(),
        c=lambda task: task.hourly().timeout(60),
        e=lambda task: task.hourly().renamed_from("d"),
        f=hourly,
        same=hourly,
    )
    world.tick_each_minute("12:01", "12:03", second)
    assert deploys(world, since=at("12:01")) == [("web-1", "removed a; renamed d to e; retimed b; changed c; added f")]
    assert deploys(world, until=at("12:00:59")) == deploys(world, since=at("12:01:01")) == []


def test_servers_that_undo_each_other_are_no_deploys_but_a_rollback_is_one(world):
    old, new = schedule_of(a=hourly), schedule_of(a=hourly, b=hourly)
    world.tick("12:00", old, host="web-1")
    world.tick("12:00:01", old, host="web-2")
    for minute in range(1, 4):
        world.tick(f"12:0{minute}", new, host="web-1")
        world.tick(f"12:0{minute}:01", old, host="web-2")
    world.tick("12:04", new, host="web-1")
    world.tick("12:05", old, host="web-1")
    assert deploys(world) == [("web-1", "added b"), ("web-1", "removed b")]


def test_new_server_and_new_answer_of_a_source_are_no_deploys(world):
    schedule, customers = schedule_of(a=lambda task: task.hourly().on_every_server()), ["ada"]

    @schedule.dynamic
    def bills(tasks):
        for name in customers:
            tasks.exec("true").name(name).hourly()

    world.tick("12:00", schedule)
    customers.append("bob")
    world.tick("12:01", schedule, host="web-2")
    assert "bob" in {task.name for task in world.view.tasks}
    assert deploys(world) == []
