"""The runner: it commits plans, and runs and records what they claim."""
