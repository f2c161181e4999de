"""Numbers in sentences."""


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def first_of(names: list[str], count: int, total: int = 0) -> str:
    """Such as `a, b and 3 more`. `total` is how many there are, if `names` has only the first."""
    more = max(total, len(names)) - len(names[:count])
    return ", ".join(names[:count]) + (f" and {more:,} more" if more else "")
