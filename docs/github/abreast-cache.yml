# Keeps the default branch's environments for abreast.yml. A cache that a pull request saved would
# serve only that pull request.
name: Abreast cache

on:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  fill:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - uses: actions/cache@v4
        with:
          path: ~/.cache/abreast
          key: abreast-${{ github.sha }}
          restore-keys: abreast-
      - name: Install Abreast
        run: pip install "${ABREAST:?Set the repository variable ABREAST to git+URL@COMMIT}"
        env:
          ABREAST: ${{ vars.ABREAST }}
      - name: Build
        run: |
          abreast setup --against HEAD --results "$RUNNER_TEMP/runs"
          abreast cache --prune 1
