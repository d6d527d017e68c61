"""What each command does, given typed arguments."""
