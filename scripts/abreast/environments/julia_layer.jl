# Fills the active project for julia_layer.py. Its arguments, in any order and number:
#   develop=FOLDER     the package in that folder
#   add=NAME@VERSION   a registry's package; the version may be partial or empty
#   drop=NAME          one that was added only to hold its version
#   compile=           build and precompile
#   yanked=            take versions that the registry has yanked, too

# Compiling this script would take longer than running it.
Base.Experimental.@compiler_options compile = min optimize = 0 infer = false

import Pkg, TOML

given(step) = String[chopprefix(word, "$step=") for word in ARGS if startswith(word, "$step=")]

# Pkg has no setting for this. Only a Manifest would do, and stored locks have none.
"yanked=" in ARGS && @eval Pkg.Registry isyanked(::PkgInfo, ::VersionNumber) = false

function project_in(folder)
    files = [joinpath(folder, name) for name in ("JuliaProject.toml", "Project.toml")]
    return TOML.parsefile(files[findfirst(isfile, files)])
end

function specification(text)
    name, version = String.(split(text, "@"))
    isempty(version) && return Pkg.PackageSpec(; name)
    whole = occursin(r"^\d+\.\d+\.\d", version)  # as text, it could not have a build number
    return Pkg.PackageSpec(; name, version = whole ? VersionNumber(version) : version)
end

"A few that ship with Julia, such as Statistics, are to Pkg a registry's packages."
function is_standard(name)
    folder = joinpath(Sys.STDLIB, name)
    return isdir(folder) && Pkg.Types.is_stdlib(Base.UUID(project_in(folder)["uuid"]))
end

"Whether the package in that folder needs any but the standard library and those `at_hand`."
function needs_registry(folder, at_hand)
    project = project_in(folder)
    for name in keys(get(project, "deps", Dict()))
        (name in at_hand || is_standard(name)) && continue
        inner = get(get(get(project, "sources", Dict()), name, Dict()), "path", nothing)
        inner === nothing && return true
        needs_registry(joinpath(folder, inner), [at_hand; name]) && return true
    end
    return false
end

function add_registries()
    for word in split(get(ENV, "ABREAST_JULIA_REGISTRIES", "General"))
        key = startswith(word, "/") ? :path : occursin(":", word) ? :url : :name
        Pkg.Registry.add(Pkg.RegistrySpec(; key => String(word)))
    end
end

"Pkg fetches the General registry whenever it has none."
function add_empty_registry(folder)
    uuid = "00000000-0000-4000-8000-000000000000"
    text = "name = \"Empty\"\nuuid = \"$uuid\"\n[packages]\n"
    write(joinpath(mkpath(joinpath(folder, "Empty")), "Registry.toml"), text)
end

function main()
    folders = given("develop")
    at_hand = String[get(project_in(folder), "name", "") for folder in folders]
    added = Pkg.PackageSpec[specification(text) for text in given("add")]
    dropped = filter(name -> !(name in at_hand), given("drop"))
    filter!(package -> !(package.name in at_hand && package.name in given("drop")), added)
    for package in added
        package.name in at_hand && error("the set asks for $(package.name) twice")
    end
    registries = joinpath(DEPOT_PATH[1], "registries")
    if !isdir(registries)
        needed =
            any(package -> !is_standard(package.name), added) ||
            any(folder -> needs_registry(folder, at_hand), folders)
        needed ? add_registries() : add_empty_registry(registries)
    end
    Pkg.UPDATED_REGISTRY_THIS_SESSION[] = true  # all solves of a set see the same versions
    isempty(folders) || Pkg.develop([Pkg.PackageSpec(; path) for path in folders])
    isempty(added) || Pkg.add(added)
    isempty(dropped) || Pkg.rm(dropped)
    if "compile=" in ARGS
        # Pkg builds what it downloads, but not what it finds in a folder.
        any(folder -> isfile(joinpath(folder, "deps", "build.jl")), folders) && Pkg.build(at_hand)
        Pkg.precompile(; strict = true)
    end
end

try
    main()
catch problem
    println(stderr, "Pkg failed: ", sprint(showerror, problem))
    exit(1)
end
