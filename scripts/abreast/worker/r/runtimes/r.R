# Plain R, and the base of every other runtime, which replaces what it must.

RUNTIME <- function(device, threads) {
  if (device != "cpu") stop_as("absent", paste("plain R cannot use", device))
  runtime <- new.env()
  runtime$asynchronous <- FALSE # whether a call can return before its work is done
  runtime$events <- NULL # the devices' own clocks: begin(), end() and seconds()

  # Give the next case the same start, whichever ran before it.
  runtime$reset <- function() set.seed(0, "default", "default", "default")

  # Base R cannot ask its BLAS or OpenMP, so this goes by what they were told.
  runtime$threads_in_force <- function() {
    told <- Sys.getenv(c("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"))
    max(threads, strtoi(told, 10), na.rm = TRUE)
  }

  # A case has been set up: finish that work, and see which devices it uses.
  runtime$settle <- function() runtime$wait()

  # Return when all work that was submitted has finished.
  runtime$wait <- function() NULL

  # A measure of the memory that R's collector frees without knowing its size. NA if there is none.
  runtime$held_bytes <- function() 0

  runtime$collect <- function(full) gc(full = full)

  # Give back memory that another worker may need.
  runtime$release <- function() NULL

  # Resident memory misses pages that are used again, and R's own count misses compiled code's.
  runtime$watch_memory <- function() {
    cells <- gc(reset = TRUE, full = FALSE)["Vcells", "used"]
    resident <- watch_resident()
    function() max(resident(), 8 * (gc(full = FALSE)["Vcells", "max used"] - cells))
  }

  # The summary of one of this runtime's own objects, and NULL for any other.
  runtime$parts <- function(output) NULL
  runtime
}
