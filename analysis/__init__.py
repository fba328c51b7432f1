"""Dialogue records in, tables and figures out."""
