# On NNlib. suite.yaml writes shapes batch first, so each is reversed here, and every array lies in
# memory as it does in torch.

if Base.find_package("NNlib") !== nothing
    import NNlib
elseif Base.find_package("Flux") !== nothing
    import Flux: NNlib
else
    skip("the set has neither NNlib nor Flux")
end

const KERNEL, DROPPED = 3, 0.2
const NAMES = Dict("leaky_relu" => :leakyrelu, "silu" => :swish, "tanh" => :tanh_fast)

type_of(dtype) = getglobal(Base, Symbol(uppercasefirst(dtype)))
picture(side, rank, channels = 1) = (ntuple(_ -> side, rank)..., channels, 1)

"Return the very numbers that `_random` in on_torch.py does."
function random(shape, stream, dtype = "float32")
    made = Array{Float32}(undef, shape...)
    for place in eachindex(made)
        bits = place + stream << 27
        for factor in (1_540_483_477, 1_597_334_677)
            bits = (bits * factor) & 0x7fffffff
            bits ⊻= bits >> 15
        end
        made[place] = ((bits >> 7) - (1 << 23)) * Float32(2.0^-22)
    end
    return convert(Array{type_of(dtype)}, made)
end

"Skip a case that would not fit, since Linux grants the memory and later kills the process."
function require_memory(elements, dtype = "float32")
    needed, free = elements * sizeof(type_of(dtype)), Sys.free_memory()
    gigabytes(bytes) = round(bytes / 1e9; digits = 1)
    needed < free || skip("needs about $(gigabytes(needed)) GB, and $(gigabytes(free)) is free")
end

"Return the call of `f`, or else of its gradient by `x` alone, which is the rule that Zygote uses."
function pass(part, f, x, others...; options...)
    part == "forward" && return () -> f(x, others...; options...)
    y, pullback = NNlib.ChainRulesCore.rrule(f, x, others...; options...)
    dy = convert(typeof(y), random(size(y), 1))
    return () -> NNlib.ChainRulesCore.unthunk(pullback(dy)[2])
end

function bench_activations(; dtype, side, named...)
    name = named[:function]
    activate, x = getglobal(NNlib, get(NAMES, name, Symbol(name))), random((side, side), 0, dtype)
    # NNlib's gelu is the approximation by tanh, and rrelu draws slopes, so torch's outputs differ.
    name in ("gelu", "rrelu") && return () -> Ref(activate.(x))
    return () -> activate.(x)
end

function bench_softmax(; shape, log, part, dtype)
    require_memory(4prod(shape), dtype)
    return pass(part, log ? NNlib.logsoftmax : NNlib.softmax, random(reverse(shape), 0, dtype))
end

function bench_conv(; rank, side, padding, channels, kind, part, dtype)
    require_memory((KERNEL^rank + 4) * channels * side^rank, dtype)  # im2col copies the input
    dense = kind == "dense"
    x = random(picture(side, rank, channels), 0, dtype)
    w = random((ntuple(_ -> KERNEL, rank)..., dense ? channels : 1, channels), 1, dtype)
    dy = random(picture(side + 2padding - KERNEL + 1, rank, channels), 2, dtype)
    # With a flipped kernel it is the cross-correlation that torch calls a convolution.
    Dims = dense ? NNlib.DenseConvDims : NNlib.DepthwiseConvDims
    dims, name = Dims(x, w; padding, flipkernel = true), dense ? "conv" : "depthwiseconv"
    f, a, b = Dict(
        "forward" => (name, x, w),
        "input_grad" => ("∇$(name)_data", dy, w),
        "filter_grad" => ("∇$(name)_filter", x, dy),
    )[part]
    run = getglobal(NNlib, Symbol(f))
    return () -> run(a, b, dims)
end

function bench_pooling(; rank, side, kernel, stride, kind, part)
    require_memory(4side^rank)
    x = random(picture(side, rank), 0)
    dims = NNlib.PoolDims(x, kernel; stride)
    kind == "l2" && return pass(part, NNlib.lpnormpool, x, dims; p = 2)
    return pass(part, kind == "max" ? NNlib.maxpool : NNlib.meanpool, x, dims)
end

function bench_dropout(; rank, side, inplace, mask)
    require_memory(3side^rank)
    x, dims = random(picture(side, rank), 0), mask == "axis" ? 1 : (:)
    inplace || return () -> NNlib.dropout(x, DROPPED; dims)
    kept = copy(x)
    return (call = () -> NNlib.dropout!(x, x, DROPPED; dims), before = () -> copyto!(x, kept))
end

function bench_upsample(; rank, side, scale, mode, part, dtype, align = nothing)
    scales = scale isa Number ? fill(scale, rank) : reverse(scale)
    size = Tuple(floor(Int, side * each) for each in scales)
    require_memory(2prod(size))
    x = random(picture(side, rank), 0, dtype)
    mode == "nearest" && return pass(part, NNlib.upsample_nearest, x; size)
    return pass(part, NNlib.upsample_linear, x; size, align_corners = align)
end

function bench_gemm(; m, n, k, alpha, beta, dtype)
    a, b, c = random((n, k, 1), 0, dtype), random((m, n, 1), 1, dtype), random((m, k, 1), 2, dtype)
    α, β, kept = eltype(c)(alpha), eltype(c)(beta), copy(c)
    call() = NNlib.batched_mul!(c, b, a, α, β)
    return beta == 0 ? call : (; call, before = () -> copyto!(c, kept))
end

function bench_attention(; q, k, v, bias, heads, part, dtype)
    query, key, value = (random(reverse(s), n - 1, dtype) for (n, s) in enumerate((q, k, v)))
    added = bias === nothing ? nothing : random(reverse(bias), 3, dtype)
    if part == "whole"
        return () -> first(NNlib.dot_product_attention(query, key, value, added; nheads = heads))
    end
    queries, keys = (reshape(x, :, heads, size(x, 2), size(x, 3)) for x in (query, key))
    return () -> NNlib.dot_product_attention_scores(queries, keys, added)
end
