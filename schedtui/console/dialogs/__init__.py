"""What floats above a screen: the confirmation of each change, help, and why."""
