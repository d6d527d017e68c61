# The very weights and inputs of models_common.py, with each shape reversed.

function integers(drawn::Ref, count)
    made = Vector{Int64}(undef, count)
    for place in 1:count
        bits = drawn[] + place
        for factor in (1_540_483_477, 1_597_334_677)
            bits = (bits * factor) & 0x7fffffff
            bits ⊻= bits >> 15
        end
        made[place] = bits
    end
    drawn[] += count
    return made
end

function uniform(drawn, bound, shape::Tuple)
    made, scale = Array{Float32}(undef, shape), Float32(bound / 2^23)
    for (place, bits) in enumerate(integers(drawn, length(made)))
        made[place] = Float32((bits >> 7) - (1 << 23)) * scale
    end
    return made
end

function draw_layers(drawn, widths)
    layers = Tuple{Matrix{Float32},Vector{Float32}}[]
    for (inputs, outputs) in zip(widths, widths[2:end])
        weight = uniform(drawn, sqrt(3 / inputs), (inputs, outputs))
        push!(layers, (weight, uniform(drawn, 0.1, (outputs,))))
    end
    return layers
end

function draw_mlp()
    drawn = Ref(0)
    return draw_layers(drawn, [1024, 64, 10]), uniform(drawn, 1.0, (32, 32, 1, 5))
end

function draw_five_layers(batch)
    drawn = Ref(0)
    layers = draw_layers(drawn, [784, 300, 200, 100, 50, 10])
    x = uniform(drawn, 1.0, (784, batch))
    return layers, x, map(bits -> bits % 10 + 1, integers(drawn, batch))
end
