language: r
marks: [r-torch]
devices: [cpu, cuda, mps]
dependencies:
  - r-base
  - r-microbenchmark # for its monotonic clock
  - r-torch
  - r-jpeg # training's `images` decodes JPEGs
