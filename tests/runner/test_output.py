from schedtui_engine.runner.output import HEAD, TAIL, TAIL_PIECE, Capture
from schedtui_engine.state.output import read_output
from schedtui_engine.store.opening import open_store


def test_last_line_after_a_flood_leaves_the_tail_before_it(tmp_path):
    capture = Capture("run", 1, stores=True)
    with open_store(str(tmp_path / "state.db")) as store:
        for data in (b"h" * HEAD, b"x" * 3 * TAIL + b"the cause", b"; exit"):
            capture.write(data)
            store.commit(capture.take_news())
        head, _, tail = read_output(store, "run", 1).text.split("\n")
    assert head == "h" * HEAD
    assert tail.endswith("xthe cause; exit")
    assert TAIL - TAIL_PIECE <= len(tail) <= TAIL
