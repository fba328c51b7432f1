"""Running a study: its file, its records, the workers' pages and their pay."""
