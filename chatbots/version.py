# Kept in the lowest package, so that every layer can sign its output with it.
VERSION = "0.3.0"
