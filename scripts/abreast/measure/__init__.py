"""The conductor: it drives workers, owns the schedule and decides the verdicts."""
