"""Pictures of the console on the demo. `python -m screenshots` makes them again."""
