"""Room for many lines at once. Each holds two descriptors in the runner, and two in the keeper."""

import resource

_WANTED = 10_240  # The usual soft limit is 1,024, or 256 on macOS.


def allow_many_lines() -> tuple[int, int]:
    """Returns the limits as they were."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _WANTED if hard == resource.RLIM_INFINITY else min(hard, _WANTED)
    if 0 <= soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
    return soft, hard
