import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from textual.color import Color

from schedtui import Schedule
from schedtui.console.filters import parse_filter
from schedtui.console.formatting.output import as_written
from schedtui.console.formatting.text import fact, fit, line, wrap
from schedtui.console.formatting.times import Times
from schedtui.console.session import Session
from schedtui.console.themes import TONES, themes
from schedtui.console.transcript import Transcript
from schedtui.console.widgets.table import Column
from schedtui_engine.base.clock import Clock
from schedtui_engine.base.errors import BadInput
from schedtui_engine.config.settings import Settings
from schedtui_engine.model.ledger import Status
from schedtui_engine.operations.queries.chart import Steps, chart
from schedtui_engine.runner.simulation import Performance
from tests.console.shop import NOW, release_of
from tests.console.test_hard_cases import one_task

parts = st.lists(st.tuples(st.text("ab 漢\x1b\n[/", max_size=30), st.just("")), min_size=1, max_size=4).map(
    lambda parts: line(*parts)
)
lines = parts.map(lambda each: line(*each))
seeded = settings(derandomize=True, deadline=None, database=None)


@seeded
@given(lines, st.integers(0, 40))
def test_a_fitted_line_has_exactly_its_width_and_no_control_character(content, width):
    assert fit(content, width).cell_length == width
    assert fit(content, width).plain.isprintable()


def test_long_names_that_differ_at_their_end_can_be_told_apart():
    column = Column("Task", list, is_name=True)
    shown = [column.fitted(line(f"manage.py reports.send --team={team}"), 21).plain for team in (1, 2)]
    assert shown == ["manage.py rep…-team=1", "manage.py rep…-team=2"]


@seeded
@given(lines, st.sampled_from(["", "bold"]), st.integers(0, 40))
def test_name_that_is_cut_keeps_its_tones_on_its_own_text(name, tone, width):
    shown = Column("Task", list, is_name=True).fitted(line((name.plain, tone), (" @web-1", "faint")), width)
    assert shown.cell_length == width
    assert "".join(text for text, _ in shown.render(end="")) == shown.plain
    assert all(shown.plain[start:end].strip("… ") in " @web-1" for start, end, _ in shown.spans if not tone)


@seeded
@given(lines, st.integers(8, 40))
def test_wrapping_loses_only_spaces(content, width):
    for whole in (content, fact("Error", content)):
        rows = wrap(whole, width)
        assert all(row.cell_length <= width for row in rows)
        assert "".join(row.plain for row in rows).replace(" ", "") == whole.plain.replace(" ", "")


@seeded
@given(st.lists(st.text("ab\r\n", max_size=8), max_size=8))
def test_output_reads_the_same_however_it_was_cut(pieces):
    whole, pieced = Transcript(), Transcript()
    whole.extend("".join(pieces))
    for piece in pieces:
        pieced.extend(piece)
    assert pieced.lines == whole.lines


def test_an_endless_progress_bar_stays_one_short_line():
    transcript = Transcript()
    for step in range(2000):
        transcript.extend(f"step {step}\r")
    assert [as_written(raw).plain for raw in transcript.lines] == ["step 1999"]


def test_a_filter_has_fields_and_text():
    parsed = parse_filter("Status:Failed,lost db:backup since:2h now", NOW, "UTC")
    assert (parsed.statuses, parsed.since, parsed.text) == ({"failed", "lost"}, NOW - 7200, "db:backup now")


@pytest.mark.parametrize(("typed", "words"), [("status:fial", "not a status"), ("until:", "needs a value")])
def test_a_filter_that_does_not_parse_says_why(typed, words):
    with pytest.raises(BadInput, match=words):
        parse_filter(typed, NOW, "UTC")


def test_a_busy_lane_is_sampled_but_keeps_its_one_failure(shop_with):
    shop, start = shop_with(one_task()), int(NOW) // 60 * 60
    runner = shop.runner(lambda run: Performance(status=Status.FAILED if run.slot == start + 300 else Status.SUCCEEDED))
    for _ in range(150):
        runner.tick()
        shop.clock.advance(60)
    [lane] = chart(shop.operator, shop.view, shop.view.tasks, Steps(start, 1800, 7)).lanes.values()
    assert [lane.past[step].status for step in sorted(lane.past)] == [Status.FAILED, *[Status.SUCCEEDED] * 4]
    assert lane.ahead == {5, 6}


def test_a_lane_has_the_runs_of_every_task_that_it_took_over(shop_with):
    before, after = Schedule(), Schedule()
    before.exec("true").name("early").hourly_at(41)
    before.exec("true").name("late").hourly_at(42)
    after.exec("true").name("both").cron("41,42 * * * *").renamed_from("early", "late")
    shop, start = shop_with(before), int(NOW) // 60 * 60
    for schedule in (before, before, after):
        shop.release = release_of(schedule)
        shop.runner().tick()
        shop.clock.advance(60)
    [lane] = chart(shop.operator, shop.view, [shop.task("both")], Steps(start, 60, 5)).lanes.values()
    assert {step: row.task for step, row in lane.past.items()} == {0: "early", 1: "late"}


@pytest.mark.parametrize("theme", themes(), ids=lambda theme: theme.name)
def test_every_tone_of_text_has_the_contrast_that_wcag_asks_for(theme):
    def luminance(tone):
        shares = Color.parse(theme.variables[tone]).normalized
        red, green, blue = (each / 12.92 if each <= 0.04045 else ((each + 0.055) / 1.055) ** 2.4 for each in shares)
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05

    ratios = {
        tone: luminance(tone) / luminance("paper") for tone in TONES - {"paper", "bar", "cursor", "rule", "shade"}
    }
    assert [tone for tone, ratio in ratios.items() if max(ratio, 1 / ratio) < 4.5] == []


def test_a_range_that_ends_today_says_so():
    times = Times()
    times.now = noon = NOW // 86400 * 86400 + 43200
    assert times.stretch(noon - 88200, noon) == "Wed 11:30–today 12:00"
    assert times.stretch(noon - 1800, noon) == "11:30–12:00"


def test_command_to_paste_leads_to_the_same_state():
    session = Session(Settings(), Clock(), flags=["--state", "my state.db"])
    assert session.same_as(["pause", "a"]) == "schedtui pause a --state 'my state.db'"
