"""Where all state lives: one contract, on SQL and on Redis. `opening.open_store` is the way in."""
