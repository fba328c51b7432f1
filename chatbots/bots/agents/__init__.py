"""Bots that run their own tools behind a server, and may keep a session of their own."""
