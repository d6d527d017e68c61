"""From a set to a lock, and from a lock to an environment that workers can start in."""
