# Answers the conductor's requests, one JSON line for each, as ../serve.py does for Python.

const ERROR_CHARACTERS = 2000

struct DeviceAbsent <: Exception
    reason::String
end

mutable struct Session
    threads::Int
    blas_threads::Int
    file::String
    suite::Module
    supplied::Dict{String,Any}
    case::Union{Prepared,Nothing}
    folder::String
    variables::Dict{String,String}
    flushes::Bool
    Session() = new()
end

"From keys and values in turn. Dict's own constructor is compiled for each mix of types."
function entries(@nospecialize(items...))
    made = Dict{String,Any}()
    for place in 1:2:nfields(items)
        made[getfield(items, place)] = getfield(items, place + 1)
    end
    return made
end

absent(device) = DeviceAbsent("Julia's worker cannot use $device")

function start(session, request)
    device = request["device"]
    device == "cpu" || request["any_device"] || throw(absent(device))
    session.threads, session.file = request["threads"], request["suite"]
    session.supplied = entries("device", device, "data", request["data"])
    session.suite = load_suite(session.file)
    session.blas_threads = LinearAlgebra.BLAS.get_num_threads()
    session.folder, session.variables, session.flushes = pwd(), copy(ENV), get_zero_subnormals()
    return entries("asynchronous", false)
end

function discover(session, _)
    found = Any[]
    for name in names(session.suite; all = true, imported = true)
        text = String(name)
        if startswith(text, "bench_") && getglobal(session.suite, name) isa Function
            push!(found, entries("name", text[7:end]))
        end
    end
    return entries("benchmarks", found)
end

"Put back what the case may have changed in the process."
function restore(session)
    cd(session.folder)
    set_zero_subnormals(session.flushes)
    for name in collect(keys(ENV))
        haskey(session.variables, name) || delete!(ENV, name)
    end
    for name in keys(session.variables)
        ENV[name] = session.variables[name]
    end
end

function setup(session, request)
    # Each case gets the same start, whichever ran before it.
    restore(session)
    Random.seed!(0)
    LinearAlgebra.BLAS.set_num_threads(session.blas_threads)
    benchmark, params = request["benchmark"], request["params"]
    session.case = prepare(session.suite, session.file, benchmark, params, session.supplied)
    device, waits = session.supplied["device"], session.case.wait !== nothing
    device == "cpu" || waits || throw(absent(device))
    return entries("asynchronous", waits)
end

"The seconds of that many calls until their work has finished, and until they have returned."
function time_case(case, call, loops)
    case.wait === nothing || return time_with_wait(call, case.before, case.wait, loops)
    seconds = time_calls(call, case.before, loops)
    return seconds, seconds
end

by_clock(case, wall, submit) =
    case.wait === nothing ? entries("wall", wall) : entries("wall", wall, "submit", submit)

function turn(session, request)
    case, loops, warm = session.case, request["loops"], request["warm"]
    # With its type hidden, the call is compiled on the clock, as befits the time of a first call.
    call = case.called ? case.call : Ref{Any}(case.call[])
    queued, worked = seconds_queued(), seconds_worked()
    began = time_ns()
    untimed = warm ? time_case(case, call, 1) : (0.0, 0.0)
    timed = time_case(case, call, loops)
    elapsed = (time_ns() - began) / 1e9
    worked, queued = seconds_worked() - worked, seconds_queued() - queued
    if !case.called
        time_case(case, case.call, 0)  # compiles the loop of the turns to come
        case.called = true
    end
    # A median shrugs off a turn that another process cut into, and a total cannot.
    own = own_share(case, elapsed, worked, queued)
    # With the warming call, so that a periodic stall cannot hide in it.
    each = own / (loops + warm)
    overall = by_clock(case, each * (timed[1] + untimed[1]), each * (timed[2] + untimed[2]))
    seconds = by_clock(case, timed[1] / loops, timed[2] / loops)
    return entries("elapsed", elapsed, "seconds", seconds, "overall", overall)
end

own_share(case, times...) = case.wait === nothing ? 1.0 - share_of_neighbours(times...) : 1.0

"Take turns with other workers. A turn times each block of calls by itself."
function turns(session, request)
    case, blocks = session.case, request["blocks"]
    starts, lengths, shares, walls, submits = Float64[], Float64[], Float64[], Float64[], Float64[]
    turns_in_ring(request) do
        push!(starts, time())
        queued, worked = seconds_queued(), seconds_worked()
        began = time_ns()
        for calls in blocks
            spent = time_case(case, case.call, calls)
            push!(walls, spent[1])
            push!(submits, spent[2])
        end
        elapsed = (time_ns() - began) / 1e9
        worked, queued = seconds_worked() - worked, seconds_queued() - queued
        push!(lengths, elapsed)
        push!(shares, own_share(case, elapsed, worked, queued))
    end
    clocks = by_clock(case, walls, submits)
    return entries("started_at", starts, "elapsed", lengths, "own", shares, "spent", clocks)
end

"A smaller BLAS pool is no fault: code that uses Julia's own threads often asks for one."
function threads(session, _)
    own, blas = Threads.nthreads(), LinearAlgebra.BLAS.get_num_threads()
    return entries("threads", own == session.threads ? max(own, blas) : own)
end

"One more call, for what it allocates and its output."
function describe(session, _)
    case = session.case
    case.before === nothing || case.before[]()
    output, bytes, count = watch_call(case.call)
    case.wait === nothing || case.wait[](output)
    return entries("peak_bytes", bytes, "allocations", count, "output", summarise(output))
end

"Julia counts what a call allocates, which is neither its peak nor what it retains."
weigh(session, _) = entries()

function teardown(session, _)
    session.case.after === nothing || session.case.after()
    session.case = nothing
    GC.gc(false)
    return entries()
end

function serve(requests_fd, replies_fd)
    for descriptor in (requests_fd, replies_fd)
        ccall(:fcntl, Cint, (Cint, Cint, Cint...), descriptor, 2, 1)  # F_SETFD, FD_CLOEXEC
    end
    session, requests, replies = Session(), fdio(requests_fd), fdio(replies_fd)
    while (line = readline(requests)) != ""
        # Only the latest world holds what the suite has defined.
        reply = Base.invokelatest(answer, session, read_json(line))
        Libc.flush_cstdio()
        write_json(replies, reply)
        write(replies, "\n")
        flush(replies)
    end
end

function answer(session, request)
    action = request["do"]
    try
        reply = getglobal(AbreastWorker, Symbol(action))(session, request)
        reply["status"] = "ok"
        return reply
    catch problem
        return Base.invokelatest(refusal, action, problem, catch_backtrace())
    end
end

function refusal(action, @nospecialize(problem), backtrace)
    while problem isa LoadError
        problem = problem.error
    end
    problem isa DeviceAbsent && return entries("status", "absent", "error", problem.reason)
    if problem isa Skipped && action in ("start", "setup")
        return entries("status", "skipped", "error", first(problem.reason, ERROR_CHARACTERS))
    end
    kind, text = string(nameof(typeof(problem))), sprint(showerror, problem)
    text = startswith(text, kind) ? text : "$kind: $text"
    println(stderr, text, sprint(Base.show_backtrace, backtrace))
    return entries("status", "failed", "error", first(text, ERROR_CHARACTERS))
end
