"""The site itself: its people and its health."""
