"""The runner: it claims what the plan says, supervises workers and records results."""
