# Lets workers take turns among themselves, as in ../ring.py.

GO <- charToRaw("g")

# Calls `turn` when this worker alone holds the token, and returns a list of what it gave.
# R can signal only a process and not its group, so another worker's children are not stopped.
turns_in_ring <- function(turn, laps, inbox, outbox, previous, following) {
  own <- fifo(inbox, "rb", blocking = TRUE)
  others <- fifo(outbox, "wb", blocking = TRUE)
  on.exit({
    close(own)
    close(others)
  })
  taken <- list()
  for (lap in 0:(laps + 1)) {
    if (!identical(readBin(own, "raw"), GO)) break
    if (1 <= lap && lap <= laps) {
      if (previous) tools::pskill(previous, tools::SIGSTOP)
      taken[[lap]] <- turn()
    }
    if (following) tools::pskill(following, tools::SIGCONT)
    writeBin(GO, others)
  }
  taken
}
