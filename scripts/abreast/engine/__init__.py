"""Drives workers: environments and cases in, evidence out. It knows no run folder."""
