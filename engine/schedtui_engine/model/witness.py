"""What a host remembers of the state, outside it. A state that lacks any of this has gone back in time."""

from msgspec import Struct

from schedtui_engine.model.control import Control


class Witness(Struct, frozen=True, kw_only=True, omit_defaults=True):
    control: Control = Control()
    server_id: str = ""
    ticks: int = 0  # That server's count.
    run_id: str = ""  # The run that it started last.
    slot: int = 0
    attempts: int = 0
    latest_slot: int = 0  # The furthest of all that it has started.
