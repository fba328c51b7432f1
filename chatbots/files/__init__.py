"""Opening the files that users bring: text, JSON, delimited tables and workbooks.

Everything that reads such a file goes through here, so that all share the limits in `limits`.
The files that users take away are written through `saving`.
"""
