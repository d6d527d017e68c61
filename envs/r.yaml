language: r
marks: [r-base]
dependencies:
  - r-base
  - r-jsonlite
  - r-microbenchmark
