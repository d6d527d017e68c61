# The process's memory, and a bound on the garbage that R does not know it has.

GARBAGE_BYTES <- 256 * 2^20

# NULL where the system has no such file.
read_proc <- function(file) if (file.exists(file)) readLines(file)

resident_bytes <- function(field = "VmRSS") {
  line <- grep(field, read_proc("/proc/self/status"), fixed = TRUE, value = TRUE)
  if (length(line)) as.numeric(gsub("[^0-9]", "", line)) * 1024 else NA
}

# A function that gives the most bytes in use since now, beyond those in use now.
watch_resident <- function() {
  reset <- function() is.null(cat("5", file = "/proc/self/clear_refs")) # the high-water mark
  if (!tryCatch(reset(), condition = function(refusal) FALSE)) return(function() NULL)
  held <- resident_bytes("VmHWM")
  function() max(0, resident_bytes("VmHWM") - held)
}

# To R a tensor is one small pointer, so gigabytes of dead ones need not start a collection.
# This gives a function for between turns, which collects only when they have piled up: R's own
# collections are part of what a call costs, and one after every turn would hide them.
garbage_guard <- function(runtime) {
  limit <- runtime$held_bytes() + GARBAGE_BYTES
  function() {
    if (isTRUE(runtime$held_bytes() < limit)) return()
    runtime$collect(full = FALSE)
    if (isTRUE(runtime$held_bytes() >= limit - GARBAGE_BYTES / 2)) {
      runtime$collect(full = TRUE)
      limit <<- runtime$held_bytes() + GARBAGE_BYTES
    }
  }
}
