# The R package torch, on cpu and cuda. It has no events, and so no device clock.

RUNTIME <- function(device, threads) {
  Sys.setenv(TORCH_INSTALL = "0") # a worker never downloads
  if (!torch::torch_is_installed()) {
    stop(
      "R torch lacks its libraries, LibTorch and Lantern. Run torch::install_torch() in ",
      file.path(R.home("bin"), "R"), ", or set TORCH_HOME in the set's variables to a folder ",
      "that has them. A set that Abreast builds tries this itself in each run, unless ",
      "TORCH_INSTALL is 0: see the log of its environment.",
      call. = FALSE
    )
  }
  present <- switch(device, cpu = TRUE, cuda = torch::cuda_is_available(), FALSE)
  version <- utils::packageVersion("torch")
  if (!present) stop_as("absent", paste("R torch", version, "finds no", device, "device"))

  runtime <- new_runtime("r", "cpu", threads)
  plain <- as.list(runtime)
  torch::torch_set_num_threads(threads)
  runtime$reset <- function() {
    plain$reset()
    torch::torch_manual_seed(0)
    torch::autograd_set_grad_mode(TRUE)
    torch::torch_set_default_dtype(torch::torch_float32())
    if (torch::torch_get_num_threads() != threads) torch::torch_set_num_threads(threads)
  }
  runtime$threads_in_force <- function() {
    own <- torch::torch_get_num_threads()
    if (own != threads) own else plain$threads_in_force()
  }
  runtime$held_bytes <- resident_bytes # for a card's memory, torch starts collections itself
  runtime$parts <- function(output) if (inherits(output, "torch_tensor")) list(tensor_part(output))

  # It cannot reset a card's peak, and on the CPU it reuses pages that already count.
  runtime$watch_memory <- function() function() NULL
  runtime$asynchronous <- device != "cpu"
  if (device == "cuda") {
    runtime$wait <- torch::cuda_synchronize
    runtime$release <- torch::cuda_empty_cache
  }
  runtime
}

tensor_part <- function(tensor) {
  if (tensor$numel() == 0) return(part(tensor$shape, NULL, 0))
  values <- tensor$detach()$reshape(-1)[places(tensor$numel())]$cpu()
  if (values$is_complex()) values <- values$real + values$imag
  part(tensor$shape, torch::as_array(values$to(dtype = torch::torch_float64())), epsilon_of(values))
}

epsilon_of <- function(values) {
  if (!values$is_floating_point()) return(0)
  if (as.character(values$dtype) == "BFloat16") return(2^-7) # which torch_finfo lacks
  torch::torch_finfo(values$dtype)$eps
}
