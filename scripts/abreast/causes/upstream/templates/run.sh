#!/bin/sh
# Builds both sides with mamba or micromamba, and prints the time of one call in each, five times.
set -eu
cd "$(dirname "$0")"
mamba=${MAMBA:-$(command -v mamba || command -v micromamba || echo mamba)}
envs=${ENVS:-$PWD/envs}

for side in baseline target; do
    [ ! -e "$envs/$side/built" ] || continue
    "$mamba" create --yes --quiet --override-channels --channel conda-forge \
        --prefix "$envs/$side" --file $side/conda.txt >&2
    [ ! -s $side/pip.txt ] ||
        "$envs/$side/bin/python" -m pip install --quiet --no-deps --requirement $side/pip.txt >&2
    touch "$envs/$side/built"
done

for _ in 1 2 3 4 5; do
    for side in baseline target; do
        seconds=$(. $side/variables.sh && "$mamba" run --prefix "$envs/$side" python -B timing.py)
        echo "$side: $(echo "$seconds" | tail -n 1)"
    done
done
