language: r
marks: [r-torch]
devices: [cpu, cuda]
dependencies:
  - r-base
  - r-microbenchmark # for its monotonic clock
  - r-torch
  - r-jpeg # training's `images` decodes JPEGs
# Its libraries are in no registry. The user's own R library is kept out, as in the worker.
variables_from: rtorch
prepare:
  - --vanilla
  - -e
  - .libPaths(strsplit(Sys.getenv("R_LIBS"), ":")[[1]]); options(timeout = 3600)
  - -e
  - if (Sys.getenv("TORCH_INSTALL") != "0" && !torch::torch_is_installed()) torch::install_torch()
