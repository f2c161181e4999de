from schedtui.presentation.formats import without_middle
from schedtui.presentation.timings import timing_in_words

__all__ = ["timing_in_words", "without_middle"]
