"""Upgrades of a state to the present format. Each earlier format has a module with its number, which converts it."""
