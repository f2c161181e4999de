"""The headless half of schedtui. It knows no terminal."""

VERSION = "0.2.0"
