"The timed loops. Apart from the rest of the worker, since they are compiled and optimised."
module AbreastTiming

"The compiler must assume that any memory has changed, and so cannot hoist a call over this."
@inline function forget_memory()
    Base.llvmcall("call void asm sideeffect \"\", \"~{memory}\"()\nret void", Cvoid, Tuple{})
end

@inline function call_once(call::Ref)
    forget_memory()
    Base.donotdelete(@noinline call[]())
end

"The seconds that `loops` calls take together. It is compiled anew for each type in `call`."
function time_calls(call::Ref, ::Nothing, loops::Int)
    start = time_ns()
    for _ in 1:loops
        call_once(call)
    end
    return (time_ns() - start) / 1e9
end

function time_calls(call::Ref, before::Ref, loops::Int)
    spent = UInt64(0)
    for _ in 1:loops
        call_once(before)
        start = time_ns()
        call_once(call)
        spent += time_ns() - start
    end
    return spent / 1e9
end

"The seconds until the work of `loops` calls has finished, and until they have returned."
function time_with_wait(call::Ref, before, wait::Ref, loops::Int)
    wall = submit = UInt64(0)
    for _ in 1:loops
        before === nothing || call_once(before)
        forget_memory()
        start = time_ns()
        output = @noinline call[]()
        submit += time_ns() - start
        @noinline wait[](output)
        wall += time_ns() - start
    end
    return wall / 1e9, submit / 1e9
end

"What one call returns, and how many bytes it allocates in how many pieces."
function watch_call(call::Ref)
    counts = Base.gc_num()
    output = @noinline call[]()
    change = Base.GC_Diff(Base.gc_num(), counts)
    return output, change.allocd, Base.gc_alloc_count(change)
end

end
