"""Whole commands, timed against the script that a skilled user would write. Run: make bench."""
