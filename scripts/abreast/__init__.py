"""Abreast's implementation. All of it is private: docs/reference.md lists what is public."""

__version__ = "0.2.0"
