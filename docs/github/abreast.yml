# Compares a pull request with its base. Copy it to .github/workflows/, with abreast-comment.yml.
# It runs the pull request's code, so it has no secrets, and its token can only read.
name: Abreast

on: pull_request

permissions:
  contents: read

concurrency:
  group: abreast-${{ github.ref }}
  cancel-in-progress: true

env:
  # What pip installs Abreast from, as git+URL@COMMIT. Set it among the repository's variables.
  ABREAST: ${{ vars.ABREAST }}
  # Names your `suites`, and the `packages` that both sides get.
  CONFIG: abreast.yaml

defaults:
  run:
    shell: bash

jobs:
  setup:
    runs-on: ubuntu-latest
    steps:
      - &checkout
        uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - &python
        uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - &install
        name: Install Abreast
        run: pip install "${ABREAST:?Set the repository variable ABREAST}"
      - uses: actions/cache/restore@v4
        with:
          path: ~/.cache/abreast
          key: abreast-
          restore-keys: abreast-
      # The checkout is the pull request merged into its base, which is the first parent.
      - name: Solve and build
        run: |
          status=0
          abreast setup --configfile "$CONFIG" --locks abreast-locks \
            --baseline ".#$(git rev-parse HEAD^1)" --target ".#$(git rev-parse HEAD)" || status=$?
          abreast cache --configfile "$CONFIG" --prune 7
          # A set that does not build belongs in the report.
          [[ $status == 0 || $status == 3 ]]
      - uses: actions/cache/save@v4
        with:
          path: ~/.cache/abreast
          key: abreast-${{ hashFiles('abreast-locks/*') }}
      - uses: actions/upload-artifact@v4
        with:
          name: abreast-locks
          path: abreast-locks
          overwrite: true

  measure:
    needs: setup
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2]
    env:
      SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
    steps:
      - *checkout
      - *python
      - *install
      - uses: actions/download-artifact@v5
        with:
          pattern: abreast-locks
          merge-multiple: true
          path: abreast-locks
      - uses: actions/cache/restore@v4
        with:
          path: ~/.cache/abreast
          key: abreast-${{ hashFiles('abreast-locks/*') }}
      - name: Measure
        run: |
          abreast run --configfile "$CONFIG" --locks abreast-locks --shard "$SHARD" \
            --baseline ".#$(git rev-parse HEAD^1)" --target ".#$(git rev-parse HEAD)" \
            --results abreast-results
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: abreast-shard-${{ matrix.shard }}
          path: abreast-results/????-??-??
          overwrite: true

  merge:
    needs: measure
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - *python
      - *install
      - uses: actions/download-artifact@v5
        with:
          pattern: abreast-shard-*
          path: abreast-shards
      - name: Merge
        run: abreast merge abreast-shards --results abreast-results --fail-on slower
      - name: Show the report
        if: ${{ !cancelled() }}
        run: |
          cp -rL abreast-results/latest abreast-report
          cat abreast-report/report.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: abreast-report
          path: abreast-report
          overwrite: true
