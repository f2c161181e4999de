"""What goes wrong, where and when. The same seed gives the same list."""

import random
import signal
import time
from enum import StrEnum, auto
from typing import NamedTuple

from benchmarks.chaos.fleet import LEASE, Member
from tests.support.servers import Server

STORE = -1
_COMMIT = (
    rb"\r\nformat\r\n|READ COMMITTED;|\x03COMMIT"  # What Redis, PostgreSQL and MySQL are sent to make a write final.
)
_FAR = 0.05  # Seconds for each round trip.
_RECOVERY = 2  # Seconds in which a target is left alone after a fault.


class Kind(StrEnum):
    KILL = auto()
    KILL_WITH_CHILDREN = auto()
    TERMINATE = auto()
    FREEZE = auto()
    PARTITION = auto()  # Its requests arrive, and no reply does.
    DROP_REPLY = auto()
    CUT = auto()
    FAR_STORE = auto()
    KILL_CHILD = auto()  # A worker or the supervisor.
    STOP_SUPERVISOR = auto()
    KILL_STORE = auto()
    RESTART_STORE = auto()


_OF_THE_STORE = (Kind.KILL_STORE, Kind.RESTART_STORE)
_DECK = (*Kind, *(kind for kind in Kind if kind not in _OF_THE_STORE), Kind.FREEZE, Kind.DROP_REPLY)


class Fault(NamedTuple):
    at: float  # Seconds into the run.
    kind: Kind
    target: int  # A runner's number, or `STORE`.
    seconds: float


def draw(seed: int, count: int, seconds: float, runners: int) -> list[Fault]:
    """Dealt from shuffled decks, each with every kind on top. Faults on different targets overlap."""
    chance = random.Random(seed)
    once, rest = _DECK[: len(Kind)], _DECK[len(Kind) :]
    kinds: list[Kind] = []
    while len(kinds) < count:
        kinds += chance.sample(once, len(once)) + chance.sample(rest, len(rest))
    free_at = dict.fromkeys((STORE, *range(runners)), 0.0)
    faults = []
    for number, kind in enumerate(kinds[:count]):
        at = (number + chance.random()) * seconds / count
        if kind in _OF_THE_STORE:
            target, lasts = STORE, chance.choice((0.1, 0.1, 1, LEASE + 1))
        else:
            free = [each for each in range(runners) if free_at[each] <= at]
            target = chance.choice(free or range(runners))
            lasts = chance.uniform(0.2, 2 * LEASE if kind in (Kind.FREEZE, Kind.PARTITION, Kind.FAR_STORE) else 1)
        at = max(at, free_at[target])
        free_at[target] = at + lasts + _RECOVERY
        faults.append(Fault(round(at, 3), kind, target, round(lasts, 3)))
    return sorted(faults)


def inflict(fault: Fault, members: list[Member], server: Server) -> None:
    """Returns when its target is back."""
    member = members[fault.target]
    proxy = member.proxy
    harm, mend = {
        Kind.KILL: (lambda: member.end(signal.SIGKILL), member.start),
        Kind.KILL_WITH_CHILDREN: (lambda: member.end(signal.SIGKILL, with_children=True), member.start),
        Kind.TERMINATE: (lambda: member.end(signal.SIGTERM), member.start),
        Kind.FREEZE: (lambda: member.signal(signal.SIGSTOP), lambda: member.signal(signal.SIGCONT)),
        Kind.PARTITION: (proxy.hang, proxy.resume),
        Kind.DROP_REPLY: (lambda: proxy.drop_next_reply(_COMMIT), lambda: None),
        Kind.CUT: (proxy.cut, proxy.cut),
        Kind.FAR_STORE: (lambda: setattr(proxy, "delay", _FAR), lambda: setattr(proxy, "delay", 0)),
        Kind.KILL_CHILD: (lambda: member.kill_child(int(fault.at * 1000)), lambda: None),
        Kind.STOP_SUPERVISOR: (member.stop_supervisor, lambda: None),
        Kind.KILL_STORE: (server.kill, server.start),
        Kind.RESTART_STORE: (server.stop, server.start),
    }[fault.kind]
    harm()
    time.sleep(fault.seconds)
    mend()
