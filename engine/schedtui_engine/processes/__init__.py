"""The processes that do a runner's work, and the runner's end of each: workers, and the supervisor of commands."""
