"""The processes that hold user code: the keeper, and the workers that it forks."""
