from schedtui.presentation import marks
from schedtui_engine.model.ledger import DONE, FAILURES, Status
from schedtui_engine.operations.queries.outages import Fate
from schedtui_engine.operations.queries.overview import TaskState

EVERY_MARK = [
    *(marks.STATUSES[status] for status in Status),
    *(marks.of_state(state) for state in TaskState),
    *(marks.FATES[fate] for fate in Fate),
    *(marks.of_server(state) for state in ("ticking", "stopped", "silent")),
    *(each for each in vars(marks).values() if isinstance(each, marks.Mark)),
]


def test_every_symbol_has_a_meaning_and_every_word_has_one_symbol():
    assert {mark.symbol for mark in EVERY_MARK} == set(marks.MEANINGS)
    assert len({(mark.word, mark.symbol) for mark in EVERY_MARK}) == len({mark.word for mark in EVERY_MARK})


def test_symbol_alone_tells_a_failure_from_a_success():
    def symbols(statuses):
        return {marks.STATUSES[status].symbol for status in statuses}

    assert not symbols(FAILURES) & symbols(set(Status) - FAILURES)
    assert not symbols(DONE) & symbols(set(Status) - DONE)
