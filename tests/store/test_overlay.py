import random

from schedtui_engine.base.clock import ManualClock
from schedtui_engine.model.fleet import Server
from schedtui_engine.model.record import Changes
from schedtui_engine.store.contract import All, Get, Scan
from schedtui_engine.store.opening import open_store
from schedtui_engine.store.overlay import OverlayStore


def change(chance, *stores):
    ticks = {f"s{chance.randrange(40)}": chance.choice([None, *range(1, 4)]) for _ in range(6)}
    for store in stores:
        changes = Changes()
        for id, tick in ticks.items():
            server = store.get(Server, id) or Server(id=id, host=id)
            changes.delete(server) if tick is None else changes.put(server, last_tick=tick)
        store.commit(changes)


def seen(store, query):
    found = [(server.id, server.last_tick) for server in store.find(query)]
    return found if isinstance(query, Scan) else sorted(found)


def test_it_answers_as_a_store_that_took_the_writes_would_and_leaves_the_real_one_alone(tmp_path):
    chance = random.Random(3)
    with open_store(str(tmp_path / "a.db"), "s_") as real, open_store(str(tmp_path / "b.db"), "s_") as twin:
        for _ in range(20):
            change(chance, real, twin)
        before, overlay = seen(real, All(Server)), OverlayStore(real, ManualClock(0))
        for _ in range(30):
            change(chance, overlay, twin)
            start = f"{chance.randrange(4):08x}"
            scans = [
                Scan(Server, "by_tick", start, reverse=back, limit=n) for back in (False, True) for n in (1, 5, None)
            ]
            for query in (All(Server), Get(Server, [f"s{n}" for n in range(0, 40, 3)]), *scans):
                assert seen(overlay, query) == seen(twin, query)
        assert seen(real, All(Server)) == before
