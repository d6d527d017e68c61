language: r
marks: [r-base]
dependencies:
  - r-base
  - r-microbenchmark # for its monotonic clock
