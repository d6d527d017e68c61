# Starts a Julia worker, which needs only the standard library of Julia 1.10.
# docs/development.md describes the protocol.

# Julia writes caches to its first depot. One that is the user's, or conda's, is to stay as it is.
haskey(ENV, "ABREAST_OWN_DEPOT") || pushfirst!(DEPOT_PATH, string(tempdir(), "/abreast-depot"))

include("outputs.jl")
include("timing.jl")

module AbreastWorker

# Every round waits for a new worker, and compiling this code takes far longer than running it.
Base.Experimental.@compiler_options compile = min optimize = 0 infer = false

import LinearAlgebra, Random
using ..AbreastOutputs: summarise
using ..AbreastTiming: time_calls, time_with_wait, watch_call

include("json.jl")
include("loading.jl")
include("neighbours.jl")
include("ring.jl")
include("serve.jl")

end

AbreastWorker.serve(parse(Int, ARGS[1]), parse(Int, ARGS[2]))
