"""Everything that reads or writes text. Knows no database and no web."""
