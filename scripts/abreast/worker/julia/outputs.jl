"Sums up what a call returns in a few numbers, by the formula of ../outputs.py, which says why."
module AbreastOutputs

Base.Experimental.@optlevel 0

const MOST_VALUES = 10_000
const MOST_PARTS = 32
const MOST_DEPTH = 4

function summarise(@nospecialize(output))
    parts = Any[]
    try
        add_parts!(parts, output, 0)
    catch problem  # an odd output is no fault of the benchmark's
        println("The output will not be compared: ", sprint(showerror, problem))
        empty!(parts)
    end
    return parts
end

function add_parts!(parts, @nospecialize(output), depth)
    length(parts) < MOST_PARTS || return
    if output isa AbstractArray{<:Number}
        # Reversed, a column-major array with the batch last is a row-major one with it first.
        push!(parts, part(reverse!(Int[size(output)...]), spread(output), epsilon(eltype(output))))
    elseif output isa AbstractString
        push!(parts, part([length(output)], [Float64(crc32(String(output)))], 0.0))
    elseif output isa Number
        push!(parts, part(Int[], [as_float(output)], epsilon(typeof(output))))
    elseif output isa Union{AbstractDict,NamedTuple} && depth < MOST_DEPTH
        add_parts!(parts, Any[output[k] for k in sort!([keys(output)...]; by = string)], depth)
    elseif output isa Union{AbstractArray,Tuple} && depth < MOST_DEPTH
        if length(output) > MOST_PARTS && all(item -> item isa Number, output)
            return add_parts!(parts, Number[item for item in output], depth)
        end
        for item in Iterators.take(output, MOST_PARTS)
            add_parts!(parts, item, depth + 1)
        end
    end
end

as_float(number) = Float64(real(number)) + Float64(imag(number))

function epsilon(type)
    type <: Union{Integer,Rational,Complex{<:Integer}} && return 0.0
    return isconcretetype(type) ? Float64(eps(float(real(type)))) : eps()
end

function spread(array)
    size = length(array)
    stride = size > MOST_VALUES ? (size ÷ MOST_VALUES + 1) | 1 : 1
    places, values = LinearIndices(array), Float64[]
    for place in first(places):stride:last(places)
        push!(values, as_float(array[place]))
    end
    return values
end

"zlib's. The standard library has only another polynomial."
function crc32(text)
    crc = 0xffffffff
    for byte in codeunits(text)
        crc ⊻= byte
        for _ in 1:8
            crc = (crc >> 1) ⊻ (0xedb88320 * (crc & 0x1))
        end
    end
    return ~crc
end

function part(shape, values, epsilon)
    isempty(values) && push!(values, 0.0)
    mean, largest, weighted = sum(values) / length(values), abs(values[1]), 0.0
    for place in 0:length(values)-1
        value = values[place+1]
        abs(value) > largest && (largest = abs(value))  # as Python's max treats NaN
        weighted += (value - mean) * sin(place * place)
    end
    made = Dict{String,Any}()
    made["shape"] = shape
    made["numbers"] = [mean, largest, weighted / sqrt(length(values))]
    made["tolerance"] = epsilon > 0 ? sqrt(epsilon) : 1e-12
    return made
end

end
