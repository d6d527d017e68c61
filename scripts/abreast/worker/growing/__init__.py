"""Runs a test with a larger argument than anybody wrote, in a fork that can do no harm."""
