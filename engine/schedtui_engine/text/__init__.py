"""Users' text, made safe to store, send and show."""
