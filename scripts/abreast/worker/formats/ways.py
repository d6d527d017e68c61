"""The parameters that say how an ordinary test is timed. The conductor imports these too."""

# These are part of a case's name.
INSIDE = "time in"  # names the one function whose time counts, as PATH:NAME
WITH = "timed with"  # says that the set-up and the tear-down count too. Its values:
FIXTURES = "fixtures"  # those that each test gets anew
ALL_FIXTURES = "all fixtures"  # those of its class, its module and the session too
# These are not.
CALLS = "abreast calls"  # is absent for a test that is called in a loop. Its values:
FEW = "few"  # since each is long
LAUNCHED = "launched"  # each in a fresh process
LIMIT = "abreast limit"  # the seconds after which a launched test is stopped

ALL = (INSIDE, WITH, CALLS, LIMIT)
