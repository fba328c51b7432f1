"""Watching a study while it runs, and the wizard's desk."""
