"""Chooses which of a project's ordinary tests are timed."""
