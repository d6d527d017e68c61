# On the standard library alone. The batch is last and a weight is inputs × outputs, so that each
# array lies in memory as it does in the other runtimes.

function dense((weight, bias), x)
    y = weight' * x
    return y .+= bias
end

mlp(hidden, last) = x -> dense(last, max.(dense(hidden, reshape(x, :, size(x, 4))), 0))

problem(layers, x, labels) = layers, x, labels

predict(layers, x) = foldl((y, layer) -> dense(layer, y), layers; init = x)

function log_softmax(scores)
    shifted = scores .- maximum(scores; dims = 1)
    return shifted .- log.(sum(exp, shifted; dims = 1))
end

function loss(layers, x, labels)
    logs = log_softmax(predict(layers, x))
    return -sum(logs[label, sample] for (sample, label) in enumerate(labels)) / length(labels)
end

"Of the loss, by each layer's weight and bias."
function gradient(layers, x, labels)
    inputs = [x]
    for layer in layers
        push!(inputs, dense(layer, inputs[end]))
    end
    slope = exp.(log_softmax(pop!(inputs)))  # of the loss, by the outputs of the layer at hand
    for (sample, label) in enumerate(labels)
        slope[label, sample] -= 1
    end
    slope ./= length(labels)
    gradients = similar(layers)
    for depth in length(layers):-1:1
        gradients[depth] = (inputs[depth] * slope', vec(sum(slope; dims = 2)))
        depth > 1 && (slope = layers[depth][1] * slope)
    end
    return gradients
end
