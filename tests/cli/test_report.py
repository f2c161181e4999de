import csv
import io

PERIOD = ("report", "--from", "2026-03-02", "--to", "2026-03-02")


def test_report_balances_and_says_who_settled_each_exception(shop):
    shop.at("2026-03-02T10:30:00Z").call("run", code=1)
    shop.call("resolve", "feed", "--reason", "=sent by hand")
    none = dict.fromkeys(("on_time", "late", "resolved", "skipped", "failed", "missed", "open", "pruned"), 0)
    assert shop.ask(*PERIOD) == [
        {"task": "backup", "due": 4, **none, "on_time": 2, "late": 2},
        {"task": "cache", "due": 4, **none, "on_time": 2, "missed": 2},
        {"task": "feed", "due": 1, **none, "resolved": 1},
    ]
    lines = [line.split() for line in shop.call(*PERIOD).out.splitlines()]
    assert ["(all)", "9", "4", "2", "1", "0", "0", "2", "0", "0", "44.4%", "-", "-"] in lines
    assert [" ".join(line[1:3]) for line in lines[-2:]] == ["feed resolved", "cache missed"]
    assert "=sent by hand" in " ".join(lines[-2])
    (line,) = csv.DictReader(io.StringIO(shop.call(*PERIOD, "--task", "cache", "--csv").out))
    assert (line["task"], line["due"], line["missed"]) == ("cache", "4", "2")
    assert [row["task"] for row in shop.ask(*PERIOD, "--exceptions")] == ["feed", "cache"]


def test_report_says_what_was_pruned(shop):
    shop.at("2026-03-02T10:10:00Z").call("run")
    shop.at("2026-03-05T10:00:00Z").call("prune", "--days", "1")
    assert "removed the rows of 1 slot, up to 2026-03-02T10:00:00Z" in shop.call(*PERIOD, "--task", "cache").out


def test_report_refuses_what_it_cannot_answer(shop):
    assert "before its start" in shop.call("report", "--from", "2026-03-02", "--to", "2026-03-01", code=2).err
    assert "Did you mean 'backup'" in shop.call(*PERIOD, "--task", "bakup", code=2).err
    assert "no task has the tag" in shop.call(*PERIOD, "--tag", "nightly", code=2).err


def test_report_of_one_task_lists_its_late_slots_and_says_when_it_began(shop):
    shop.at("2026-03-02T10:30:00Z").call("run", code=1)
    late = shop.ask(*PERIOD, "--task", "backup", "--exceptions")
    assert [(row["status"], row["source"]) for row in late] == [("succeeded", "catchup")] * 2
    out = shop.call(*PERIOD, "--task", "backup").out
    assert out.count("m late") == 2
    assert "Nothing was due before a task's first tick: backup at 2026-03-02T10:00:00Z." in out
