"""Reads the files in which projects say what they need. Each kind is one module."""
