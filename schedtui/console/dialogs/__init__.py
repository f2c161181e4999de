"""What floats above the screen: questions before a change, help, and why."""
