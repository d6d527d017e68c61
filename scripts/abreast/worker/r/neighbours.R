# How much of a stretch of time other processes took from this one, as in ../neighbours.py.

seconds_queued <- function() {
  line <- read_proc("/proc/thread-self/schedstat")
  if (length(line)) as.numeric(strsplit(line, " ", fixed = TRUE)[[1]][[2]]) / 1e9 else 0
}

# In whole milliseconds, which is enough: another process that cuts in takes several.
seconds_worked <- function() sum(proc.time()[1:2])

# A function from the seconds that have elapsed since now to the others' share of them.
watch_neighbours <- function() {
  queued <- seconds_queued()
  worked <- seconds_worked()
  function(elapsed) {
    taken <- min(elapsed - (seconds_worked() - worked), seconds_queued() - queued)
    if (0 < taken && taken < elapsed) taken / elapsed else 0
  }
}
