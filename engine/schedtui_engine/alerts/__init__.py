"""What alerts say, and when a repeat is held back. `notify` sends them."""
