language: julia
marks: [julia]
dependencies:
  - julia
