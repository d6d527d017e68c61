# Includes a suite's code, and sets a case up.

struct Skipped <: Exception
    reason::String
end

"For suites, in which it hides Base's function for streams."
skip(reason::AbstractString) = throw(Skipped(reason))
skip(stream::IO, offset) = Base.skip(stream, offset)

mutable struct Prepared
    call::Ref
    before::Union{Ref,Nothing}
    wait::Union{Ref,Nothing}
    after::Any
    called::Bool
end

function load_suite(file)
    suite = Core.eval(Main, :(module Suite end))
    Core.eval(suite, :(using Main.AbreastWorker: skip))
    task_local_storage(:SOURCE_PATH, file)  # so that a set-up can `include` a neighbour too
    Base.include(suite, file)
    return suite
end

function prepare(suite, file, benchmark, params, supplied)
    name = Symbol("bench_" * benchmark)
    isdefined(suite, name) || skip("$(basename(file)) has no $name")
    set_up = getglobal(suite, name)
    arguments = copy(params)
    for method in methods(set_up), asked in Base.kwarg_decl(method)
        key = String(asked)
        haskey(supplied, key) && !haskey(params, key) && (arguments[key] = supplied[key])
    end
    names, values = Symbol[], Any[]
    for key in keys(arguments)
        push!(names, Symbol(key))
        push!(values, arguments[key])
    end
    made = set_up(; NamedTuple{(names...,)}((values...,))...)
    steps = made isa NamedTuple ? made : NamedTuple{(:call,)}((made,))
    if !are_steps(steps)
        error(
            "$name must return the function to time, or (call = f, before = g, after = h, wait = w), ",
            "and not a $(nameof(typeof(made)))",
        )
    end
    before = hasfield(typeof(steps), :before) ? Ref(steps.before) : nothing
    after = hasfield(typeof(steps), :after) ? steps.after : nothing
    wait = hasfield(typeof(steps), :wait) ? Ref(steps.wait) : nothing
    return Prepared(Ref(steps.call), before, wait, after, false)
end

function are_steps(@nospecialize(steps))
    for key in fieldnames(typeof(steps))
        key == :wait && continue
        key in (:call, :before, :after) || return false
        Base.invokelatest(applicable, getfield(steps, key)) || return false
    end
    return hasfield(typeof(steps), :call)
end
