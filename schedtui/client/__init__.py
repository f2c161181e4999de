"""The scheduler as an application sees it: `Client`, and `embedded`."""
