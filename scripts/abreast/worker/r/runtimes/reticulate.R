# Python from R. The Python worker's adapter does the work: torch's, if the set has torch.

RUNTIME <- function(device, threads) {
  own <- file.path(dirname(dirname(R.home())), "bin", "python")
  if (!nzchar(Sys.getenv("RETICULATE_PYTHON")) && file.exists(own)) {
    Sys.setenv(RETICULATE_PYTHON = own)
  }
  Sys.setenv(RETICULATE_USE_MANAGED_VENV = "no") # or it would download a Python of its choice
  module <- python_worker()
  adapter <- module(if (python_finds("torch")) "runtimes.torch" else "runtimes.python")
  python <- tryCatch(adapter$RUNTIME(device, threads), error = function(error) {
    if (!any(endsWith(class(error), ".DeviceAbsent"))) stop(error)
    stop_as("absent", reticulate::py_str(error))
  })

  runtime <- new_runtime("r", "cpu", threads)
  plain <- as.list(runtime)
  runtime$asynchronous <- python$asynchronous
  runtime$reset <- function() {
    plain$reset()
    python$reset()
  }
  runtime$threads_in_force <- function() {
    own <- python$threads_in_force()
    if (own != threads) own else max(own, module("pools")$largest_pool())
  }
  runtime$settle <- function() {
    python$settle()
    # Each method is looked up once, since that takes longer than to call it.
    if (!is.null(events <- python$events)) {
      seconds <- events$seconds
      runtime$events <- list(
        begin = events$begin, end = events$end, seconds = function() unlist(seconds())
      )
    }
  }
  runtime$release <- python$release
  runtime$parts <- function(output) {
    if (!reticulate::is_py_object(output)) return(NULL)
    parts <- module("outputs")$summarise(output, python$as_array)
    lists <- c("shape", "numbers")
    lapply(parts, function(part) replace(part, lists, lapply(part[lists], as.list)))
  }

  # Through float, since reticulate would cut Python's int to 32 bits.
  bytes_of <- reticulate::py_eval("lambda ask: lambda: None if (n := ask()) is None else float(n)")
  runtime$watch_memory <- function() {
    counted <- if (device == "cpu") plain$watch_memory() else function() NULL
    peak <- bytes_of(python$watch_memory())
    function() if (length(both <- c(peak(), counted()))) max(both)
  }

  if (device == "cpu") {
    libc <- reticulate::import("ctypes")$CDLL(NULL)
    runtime$held_bytes <- resident_bytes
    runtime$collect <- function(full) {
      plain$collect(full)
      # Or what was freed would still count as resident.
      if (reticulate::py_has_attr(libc, "malloc_trim")) libc$malloc_trim(0L)
    }
  } else {
    wait <- python$wait
    runtime$wait <- function() wait(NULL)
    backend <- reticulate::import("torch")[[device]]
    allocated <- bytes_of(backend$memory_allocated)
    runtime$held_bytes <- function() allocated() + resident_bytes()
  }
  runtime
}

python_finds <- function(name) !is.null(reticulate::import("importlib.util")$find_spec(name))

# A function that imports the Python worker's modules, under the name that ../../start.py gives.
python_worker <- function() {
  util <- reticulate::import("importlib.util", convert = FALSE)
  spec <- util$spec_from_file_location("_abreast_worker", file.path(dirname(FOLDER), "__init__.py"))
  modules <- reticulate::import("sys", convert = FALSE)$modules
  reticulate::py_set_item(modules, spec$name, util$module_from_spec(spec))
  function(name) reticulate::import(paste0("_abreast_worker.", name))
}
