"""The headless half of schedtui. It knows no terminal."""

VERSION = "0.3.0"
