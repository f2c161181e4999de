"""The seven tabs, the pages that open on top of them, and the frame that they share."""
