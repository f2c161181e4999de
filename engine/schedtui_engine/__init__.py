"""The headless half of schedtui. It knows no terminal."""
