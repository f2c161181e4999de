"""Every scheduling rule, as pure functions of tasks, stored state and the time."""
