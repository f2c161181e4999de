"""When a task is due: expressions, calendars, zones and the slots that they give."""
