"""Reports on uploaded files."""
