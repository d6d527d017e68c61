"""Runs that travel: shards that are joined into one run, and a git branch that keeps runs."""
