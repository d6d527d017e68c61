"""Finds suites, lists their cases and selects among them."""
