"""The settings, and how they are found."""
