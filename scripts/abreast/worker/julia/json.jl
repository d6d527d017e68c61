# As much JSON as the protocol needs. The standard library has none.

const TOKEN = r"\"(?:[^\"\\]++|\\.)*+\"|[^\s,:\[\]{}\"]+|[\[\]{}]"
const WORDS = Dict{String,Any}()
WORDS["true"], WORDS["false"], WORDS["null"] = true, false, nothing

"It trusts the conductor to write valid JSON, and so passes over commas and colons."
function read_json(line)
    tokens = String[]
    found = match(TOKEN, line)
    while found !== nothing
        push!(tokens, String(found.match))
        found = match(TOKEN, line, found.offset + sizeof(tokens[end]))
    end
    return take_value!(tokens)
end

function take_value!(tokens)
    token = popfirst!(tokens)
    if token == "{"
        entries = Dict{String,Any}()
        while tokens[1] != "}"
            key = take_value!(tokens)
            entries[key] = take_value!(tokens)
        end
        popfirst!(tokens)
        return entries
    elseif token == "["
        items = Any[]
        while tokens[1] != "]"
            push!(items, take_value!(tokens))
        end
        popfirst!(tokens)
        return map(identity, items)  # which narrows the type of the elements
    elseif token[1] == '"'
        return unquote(token)
    elseif haskey(WORDS, token)
        return WORDS[token]
    end
    whole = tryparse(Int, token)
    return whole === nothing ? parse(Float64, token) : whole
end

function unquote(token)
    text = String(chop(token; head = 1, tail = 1))
    occursin('\\', text) || return text
    # Julia's escapes include JSON's, but it leaves the two halves of a surrogate pair apart.
    return transcode(String, transcode(UInt16, unescape_string(text)))
end

function write_json(io, @nospecialize(value))
    if value isa Dict
        separator = ""
        write(io, "{")
        for key in keys(value)
            write(io, separator)
            write_text(io, key)
            write(io, ":")
            write_json(io, value[key])
            separator = ","
        end
        write(io, "}")
    elseif value isa Vector
        write(io, "[")
        for place in 1:length(value)
            place > 1 && write(io, ",")
            write_json(io, value[place])
        end
        write(io, "]")
    elseif value isa String
        write_text(io, value)
    elseif isfinite(value)
        write(io, string(value))
    else
        write_text(io, lowercase(string(value)))
    end
end

function write_text(io, text)
    write(io, '"')
    for character in text
        if !isvalid(character)
            write(io, '\ufffd')
        elseif character < ' ' || character == '"' || character == '\\'
            write(io, "\\u" * string(Int(character); base = 16, pad = 4))
        else
            write(io, character)
        end
    end
    write(io, '"')
end
