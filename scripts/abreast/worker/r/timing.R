# The timed loops.

# In nanoseconds. Base R has no monotonic clock that is finer than a millisecond.
now <- if (requireNamespace("microbenchmark", quietly = TRUE)) {
  microbenchmark::get_nanotime
} else {
  message("Timing by the time of day, which can jump. Install microbenchmark for a steady clock.")
  compiler::cmpfun(function() unclass(Sys.time()) * 1e9)
}

# The seconds that `loops` calls take together, on each clock that the device has.
# Compiled now, since R would otherwise do that in the middle of some turn.
time_calls <- compiler::cmpfun(function(case, runtime, loops) {
  if (runtime$asynchronous || !is.null(case$wait)) return(time_on_device(case, runtime, loops))
  call <- case$call
  before <- case$before
  if (is.null(before)) {
    start <- now()
    for (i in seq_len(loops)) call()
    return(c(wall = (now() - start) / 1e9))
  }
  wall <- 0
  for (i in seq_len(loops)) {
    before()
    start <- now()
    call()
    wall <- wall + (now() - start)
  }
  c(wall = wall / 1e9)
})

# Waits after every call, since a full queue would make `submit` wait instead.
time_on_device <- function(case, runtime, loops) {
  call <- case$call
  before <- case$before
  wait <- runtime$wait
  own_wait <- case$wait
  events <- if (is.null(own_wait)) runtime$events
  total <- 0
  for (i in seq_len(loops)) {
    if (!is.null(before)) {
      before()
      wait()
    }
    if (!is.null(events)) events$begin()
    start <- now()
    output <- call()
    submitted <- now()
    if (!is.null(events)) events$end()
    if (is.null(own_wait)) wait() else own_wait(output)
    finished <- now()
    output <- NULL
    spent <- c(finished - start, submitted - start) / 1e9
    total <- total + c(spent, if (!is.null(events)) events$seconds())
  }
  clocks <- c("wall", "submit", "device", paste0("device:", seq_along(total)))
  structure(total, names = clocks[seq_along(total)])
}
