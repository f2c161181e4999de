"""Upgrades of a state from one format to the next. Each format after the first has a module with its number."""
