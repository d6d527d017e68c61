"""Settings and the package grammar."""
