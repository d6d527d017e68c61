"""Abreast's implementation. All of it is private: docs/reference.md lists what is public."""

__version__ = "0.1.0"
