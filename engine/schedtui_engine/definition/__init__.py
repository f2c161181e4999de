"""What a user's schedule file builds, and how it is loaded."""
