"""A piece of a run's output."""

from schedtui_engine.model.record import Record


class Chunk(Record, frozen=True, kw_only=True):
    """Chunks never change. Where one does not start at the end of the last, the middle was dropped."""

    TABLE = "output"
    INDEXES = ("in_order",)

    offset: int  # Characters that the attempt wrote before this chunk.
    text: str  # As the task wrote it, escape sequences and all.

    @property
    def in_order(self) -> str:
        return self.id


def chunk_prefix(run_id: str, attempt: int | None = None) -> str:
    return f"{run_id}:" if attempt is None else f"{run_id}:{attempt:04x}:"


def chunk_id(run_id: str, attempt: int, offset: int) -> str:
    return f"{chunk_prefix(run_id, attempt)}{offset:012x}"
