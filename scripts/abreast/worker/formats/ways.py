"""The parameters that say how an ordinary test is timed. The conductor imports these too."""

# These are part of a case's name.
INSIDE = "time in"  # names the one function whose time counts, as PATH:NAME
WITH = "timed with"  # says that the set-up and the tear-down count too. Its values:
FIXTURES = "fixtures"  # those that each test gets anew
ALL_FIXTURES = "all fixtures"  # those of its class, its module and the session too
GROWN = "grown"  # names the argument that is made larger, as FUNCTION.ARGUMENT
TIMES = "times"  # by how much
# These are not.
CALLS = "abreast calls"  # is absent for a test that is called in a loop. Its values:
FEW = "few"  # since each is long
LAUNCHED = "launched"  # each in a fresh process
LIMIT = "abreast limit"  # the seconds after which a launched or a grown test is stopped
RECIPE = "abreast recipe"  # how it is grown, as the JSON of worker/growing/recipe.py
OWN = "abreast own"  # its own parameters as JSON, since one of those may be named `times` too
UNLISTED = "abreast unlisted"  # the error for which the tests could not be listed

ALL = (INSIDE, WITH, CALLS, LIMIT)
