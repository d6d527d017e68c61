"""From the jobs' files to the run's three tables."""
