language: r
marks: [r-torch]
devices: [cpu, cuda, mps]
dependencies:
  - r-base
  - r-jsonlite
  - r-microbenchmark
  - r-torch
