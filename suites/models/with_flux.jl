# Flux keeps a weight as outputs × inputs, which is the transpose of how it is drawn.

import Flux

dense((weight, bias), activation = identity) = Flux.Dense(permutedims(weight), bias, activation)

mlp(hidden, last) = Flux.Chain(Flux.flatten, dense(hidden, Flux.relu), dense(last))

problem(layers, x, labels) = Flux.Chain(map(dense, layers)...), x, Flux.onehotbatch(labels, 1:10)

predict(model, x) = model(x)

loss(model, x, labels) = Flux.logitcrossentropy(model(x), labels)

function gradient(model, x, labels)
    slopes = only(Flux.gradient(own -> loss(own, x, labels), model))
    return map(layer -> (transpose(layer.weight), layer.bias), slopes.layers)  # which copies nothing
end
