"""The parts of the frame, and the panes that tabs and pages are made of."""
