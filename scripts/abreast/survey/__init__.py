"""Runs every ordinary test on both sides, and chooses from that what is worth timing."""
