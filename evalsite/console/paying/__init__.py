"""Recruiting, review and the ledger."""
