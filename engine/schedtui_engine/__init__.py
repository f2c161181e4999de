"""The headless half of schedtui. It knows no terminal."""

VERSION = "0.1.0"
