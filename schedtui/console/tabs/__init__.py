"""The six tabs, in the order of their keys."""
