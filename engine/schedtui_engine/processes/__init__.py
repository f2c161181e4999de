"""The processes that do a runner's work, and the runner's end of each: the supervisor, workers and commands."""
