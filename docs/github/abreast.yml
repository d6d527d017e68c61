# Compares a pull request with its base. Copy it to .github/workflows/, with abreast-comment.yml.
# It runs the pull request's code, so it has no secrets, and its token can only read.
name: Abreast

on: pull_request

permissions:
  contents: read

concurrency:
  group: abreast-${{ github.ref }}
  cancel-in-progress: true

jobs:
  compare:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - uses: actions/cache/restore@v4 # which abreast-cache.yml fills
        with:
          path: ~/.cache/abreast
          key: abreast-${{ github.event.pull_request.base.sha }}
          restore-keys: abreast-
      - name: Install Abreast
        run: pip install "${ABREAST:?Set the repository variable ABREAST to git+URL@COMMIT}"
        env:
          ABREAST: ${{ vars.ABREAST }}
      - name: Compare
        run: abreast run --against "origin/$GITHUB_BASE_REF" --fail-on worse --results "$RUNNER_TEMP/runs"
      - name: Show the report
        if: ${{ !cancelled() }}
        run: |
          if [ -e "$RUNNER_TEMP/runs/latest" ]; then
            cp -rL "$RUNNER_TEMP/runs/latest" abreast-report
          else # or the comment would go on showing the answer to an earlier push
            mkdir abreast-report
            echo "**Not tested: the run was refused or cut short. The job's log says why.**" > abreast-report/report.md
          fi
          cat abreast-report/report.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: abreast-report
          path: abreast-report
          overwrite: true
