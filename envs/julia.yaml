language: julia
marks: [julia]
dependencies:
  - julia>=1.10
