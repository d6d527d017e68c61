# On Flux where the set has it, and otherwise on the standard library alone. Each of the two files
# defines `mlp`, `problem`, `predict`, `loss` and `gradient`.

include("draws.jl")
include(Base.find_package("Flux") === nothing ? "by_hand.jl" : "with_flux.jl")

function bench_mlp(; dtype)
    type = getglobal(Base, Symbol(uppercasefirst(dtype)))
    layers, images = draw_mlp()
    hidden, last = (map(array -> convert(Array{type}, array), layer) for layer in layers)
    model, x = mlp(hidden, last), convert(Array{type}, images)
    return () -> model(x)
end

function bench_predict(; batch)
    model, x, _ = problem(draw_five_layers(batch)...)
    return () -> predict(model, x)
end

function bench_loss(; batch)
    model, x, labels = problem(draw_five_layers(batch)...)
    return () -> loss(model, x, labels)
end

function bench_gradient(; batch)
    model, x, labels = problem(draw_five_layers(batch)...)
    return () -> gradient(model, x, labels)
end
