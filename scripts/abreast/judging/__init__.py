"""Judges a run: from its tables to its findings, its exit status and its next step."""
