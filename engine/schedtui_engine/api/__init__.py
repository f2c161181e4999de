"""What tasks and listeners receive: the run and the events."""
