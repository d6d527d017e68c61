# Did NNlib get slower between two revisions? Either may be a tag, a branch or a commit.
sets:
  - name: NNlib 0.9.27
    packages: [julia@1.12, "https://github.com/FluxML/NNlib.jl#v0.9.27"]
  - name: NNlib 0.9.36
    packages: [julia@1.12, "https://github.com/FluxML/NNlib.jl#v0.9.36"]
  # For the suite `models` too, add julia:Flux to both.
suites: [nn]
