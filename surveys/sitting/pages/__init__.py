"""The pages of a sitting. Each kind is one class, with a line in `sequence.PAGES`."""
