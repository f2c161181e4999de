"""Five runners on one store under faults, and a checker of what they did."""
