"""Seeded fuzzing of every file that Sayso parses. `python -m tests.fuzz --help` says how to run it."""
