# How much of a stretch of time other processes took from this one.

const SCHEDSTAT = "/proc/thread-self/schedstat"

seconds_worked() = ccall(:clock, Clong, ()) / 1e6

function seconds_queued()
    isfile(SCHEDSTAT) || return 0.0
    return parse(Int, split(read(SCHEDSTAT, String))[2]) / 1e9
end

"""
Time in which this thread was ready to run, and none of this process's threads ran.

Sleeping, garbage collection and a benchmark's own threads are thus no part of it.
"""
function share_of_neighbours(elapsed, worked, queued)
    taken = min(elapsed - worked, queued)
    return 0.0 < taken < elapsed ? taken / elapsed : 0.0
end
