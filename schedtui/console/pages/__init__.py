"""What opens on top of a tab. Esc goes back."""
