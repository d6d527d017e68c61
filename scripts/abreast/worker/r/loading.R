# Sources a suite's code, and sets a case up.

# Ends a request with that status of the protocol.
stop_as <- function(status, reason) stop(errorCondition(reason, class = paste0("abreast_", status)))

skip <- function(reason = "skipped") stop_as("skipped", reason)

# As a script is run, and from its own folder, so that it can `source` the files beside it.
load_suite <- function(file) {
  assign("skip", skip, globalenv())
  source(file, chdir = TRUE, keep.source = TRUE)
}

# Returns a function that puts back the folder, the variables and the options as they are now.
kept_state <- function() {
  folder <- getwd()
  variables <- Sys.getenv()
  settings <- options()
  function() {
    setwd(folder)
    Sys.unsetenv(setdiff(names(Sys.getenv()), names(variables)))
    do.call(Sys.setenv, as.list(variables))
    options(settings[!mapply(identical, settings, options()[names(settings)])])
  }
}

prepare <- function(file, benchmark, params, supplied) {
  name <- paste0("bench_", benchmark)
  bench <- get0(name, globalenv(), mode = "function", inherits = FALSE)
  if (is.null(bench)) skip(paste(basename(file), "has no", name))
  asked <- setdiff(intersect(names(supplied), names(formals(bench))), names(params))
  made <- do.call(name, c(supplied[asked], params), envir = globalenv())
  parts <- if (is.list(made)) made else list(call = made)
  known <- "call" %in% names(parts) && all(names(parts) %in% c("call", "before", "after", "wait"))
  if (!known || !all(vapply(parts, is.function, NA))) {
    stop(
      name, " must return the function to time, or list(call = f, before = g, after = h, wait = w), ",
      "and not a ", class(made)[[1]],
      call. = FALSE
    )
  }
  parts
}
