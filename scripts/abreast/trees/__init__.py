"""Gives each side one tree of files, and each of its processes a scratch copy of that."""
