# Lets workers take turns among themselves, as in ../ring.py.

const GO = UInt8('g')
const READ_AND_WRITE = 2
const SIGSTOP, SIGCONT = Sys.islinux() ? (19, 18) : (17, 19)

signal_group(group, number) = group == 0 || ccall(:killpg, Cint, (Cint, Cint), group, number)

"Call `turn` each time that this worker alone holds the token."
function turns_in_ring(@nospecialize(turn), request)
    own = ccall(:open, Cint, (Cstring, Cint), request["inbox"], READ_AND_WRITE)
    others = ccall(:open, Cint, (Cstring, Cint), request["outbox"], READ_AND_WRITE)
    token, laps = zeros(UInt8, 1), request["laps"]
    try
        for lap in 0:laps+1
            while ccall(:read, Cssize_t, (Cint, Ptr{UInt8}, Csize_t), own, token, 1) != 1
            end
            token[1] == GO || break
            if 1 <= lap <= laps
                signal_group(request["previous"], SIGSTOP)
                turn()
            end
            signal_group(request["following"], SIGCONT)
            ccall(:write, Cssize_t, (Cint, Ptr{UInt8}, Csize_t), others, token, 1)
        end
    finally
        ccall(:close, Cint, (Cint,), own)
        ccall(:close, Cint, (Cint,), others)
    end
end
