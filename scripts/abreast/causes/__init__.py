"""Finds the cause of a slowdown: its package, release, commit and function."""
