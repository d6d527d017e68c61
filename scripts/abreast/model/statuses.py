"""The exit statuses, and the gates that can be asked for."""

DONE, GATE_MET, BAD_USAGE, FAILED = range(4)
GATES = ("worse", "slower", "possibly-slower", "inconclusive")  # the values of `--fail-on`
