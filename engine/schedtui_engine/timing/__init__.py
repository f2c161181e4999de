"""When a task is due: expressions, zones and the slots that they give."""
