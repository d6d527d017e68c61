"""Processes, locks, git, files and the machine: what knows nothing of benchmarks."""
