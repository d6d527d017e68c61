"""The worker, which runs in a set's environment.

It needs only the standard library of Python 3.9, and imports nothing from the rest of Abreast.
docs/development.md describes the protocol.
"""
