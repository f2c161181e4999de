"""The question that each capital letter asks, and the control that its answer calls."""
