language: r
marks: [r-reticulate, reticulate]
devices: [cpu, cuda, xpu]
dependencies:
  - r-base
  - r-microbenchmark # for its monotonic clock
  - r-reticulate
  - python>=3.9
  - pytorch
  - numpy
  - pillow
builds:
  cpu: pytorch=*=cpu*
  cuda: pytorch=*=cuda*
