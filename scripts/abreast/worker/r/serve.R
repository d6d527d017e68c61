# Answers the conductor's requests, one JSON line for each. ../serve.py is the reference.

ERROR_CHARACTERS <- 2000
TRACEBACK_FRAMES <- 50
session <- new.env()

# Each file in runtimes/ defines RUNTIME(device, threads).
new_runtime <- function(name, device, threads) {
  adapter <- new.env(parent = WORKER)
  sys.source(file.path(FOLDER, "runtimes", paste0(name, ".R")), adapter)
  adapter$RUNTIME(device, threads)
}

do_start <- function(runtime, device, threads, suite, data, any_device, ...) {
  session$runtime <- tryCatch(new_runtime(runtime, device, threads), abreast_absent = function(absent) {
    if (!any_device) stop(absent)
    session$absent <- absent
    new_runtime("r", "cpu", threads)
  })
  session$supplied <- list(device = device, data = data)
  session$suite <- suite
  load_suite(suite)
  session$restore <- kept_state()
  list(asynchronous = session$runtime$asynchronous)
}

do_discover <- function() {
  is_function <- function(name) is.function(get(name, globalenv()))
  names <- Filter(is_function, ls(globalenv(), pattern = "^bench_"))
  list(benchmarks = lapply(names, function(name) list(name = sub("^bench_", "", name))))
}

do_setup <- function(benchmark, params) {
  session$restore()
  session$runtime$reset()
  session$case <- prepare(session$suite, benchmark, params, session$supplied)
  if (!is.null(session$absent) && is.null(session$case$wait)) stop(session$absent)
  session$runtime$settle()
  session$bound_garbage <- garbage_guard(session$runtime)
  session$asynchronous <- session$runtime$asynchronous || !is.null(session$case$wait)
  list(asynchronous = session$asynchronous)
}

do_turn <- function(loops, warm) {
  runtime <- session$runtime
  share_of <- watch_neighbours()
  began <- now()
  untimed <- if (warm) time_calls(session$case, runtime, 1) else 0
  timed <- time_calls(session$case, runtime, loops)
  elapsed <- (now() - began) / 1e9
  # A median shrugs off a turn that another process cut into, and a total cannot.
  own <- if (session$asynchronous) 1 else 1 - share_of(elapsed)
  session$bound_garbage()
  list(
    elapsed = elapsed,
    seconds = as.list(timed / loops),
    # With the warming call, so that a periodic stall cannot hide in it.
    overall = as.list(own * (timed + untimed) / (loops + warm))
  )
}

# Takes turns with other workers. A turn times each block of calls by itself.
do_turns <- function(blocks, laps, ...) {
  runtime <- session$runtime
  turn <- function() {
    started_at <- unclass(Sys.time())
    share_of <- watch_neighbours()
    began <- now()
    timed <- lapply(blocks, function(calls) time_calls(session$case, runtime, calls))
    elapsed <- (now() - began) / 1e9
    own <- if (session$asynchronous) 1 else 1 - share_of(elapsed)
    session$bound_garbage()
    list(started_at = started_at, elapsed = elapsed, own = own, spent = unlist(timed))
  }
  taken <- turns_in_ring(turn, laps, ...)
  column <- function(name) lapply(taken, `[[`, name)
  spent <- unlist(column("spent"))
  list(
    started_at = column("started_at"),
    elapsed = column("elapsed"),
    own = column("own"),
    spent = if (length(spent)) lapply(split(unname(spent), names(spent)), as.list)
  )
}

do_threads <- function() list(threads = session$runtime$threads_in_force())

# One more call, for its peak memory and its output.
watched_call <- function() {
  runtime <- session$runtime
  if (!is.null(session$case$before)) session$case$before()
  runtime$wait()
  runtime$collect(full = TRUE) # or garbage that is freed during the call would offset its peak
  peak <- runtime$watch_memory()
  output <- session$case$call()
  if (!is.null(session$case$wait)) session$case$wait(output)
  runtime$wait()
  list(peak_bytes = peak(), output = output)
}

do_describe <- function() {
  seen <- watched_call()
  list(peak_bytes = seen$peak_bytes, output = summarise(seen$output, session$runtime$parts))
}

do_weigh <- function(...) watched_call()["peak_bytes"]

do_teardown <- function() {
  if (!is.null(session$case$after)) session$case$after()
  session$case <- NULL
  session$runtime$collect(full = TRUE)
  session$runtime$release()
  list()
}

serve <- function(requests_path, replies_path) {
  requests <- file(requests_path, "r", raw = TRUE)
  replies <- file(replies_path, "w", raw = TRUE)
  while (length(line <- readLines(requests, 1))) {
    reply <- answer(from_json(line))
    flush(stdout())
    writeLines(to_json(reply), replies, useBytes = TRUE)
    flush(replies)
  }
}

answer <- function(request) {
  action <- request$do
  calls <- list()
  tryCatch(
    withCallingHandlers(
      c(list(status = "ok"), do.call(paste0("do_", action), request[names(request) != "do"])),
      error = function(error) calls <<- utils::head(sys.calls(), -1)
    ),
    error = function(error) refusal(error, action, calls)
  )
}

refusal <- function(error, action, calls) {
  reply <- function(status, text) list(status = status, error = substr(text, 1, ERROR_CHARACTERS))
  reason <- trimws(valid_text(paste(conditionMessage(error), collapse = "\n")))
  if (inherits(error, "abreast_absent")) return(reply("absent", reason))
  if (inherits(error, "abreast_skipped") && action %in% c("start", "setup")) {
    return(reply("skipped", reason))
  }
  call <- conditionCall(error)
  text <- paste0("Error", if (!is.null(call)) paste(" in", deparse(call)[[1]]), ": ", reason)
  message(paste(c("Traceback (most recent call last):", frames(calls), text), collapse = "\n"))
  reply("failed", text)
}

# From the request's function to the error, with the file and line of the suite's own calls.
frames <- function(calls) {
  names <- vapply(calls, function(call) if (is.name(call[[1]])) as.character(call[[1]]) else "", "")
  own <- cumsum(startsWith(names, "do_")) > 0 & names != ".handleSimpleError"
  paste(" ", utils::limitedLabels(utils::tail(calls[own], TRACEBACK_FRAMES), maxwidth = 120))
}
