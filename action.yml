name: Abreast
description: Fails a pull request that makes your project slower or take more memory, and says why.
branding: {icon: activity, color: blue}

inputs:
  args:
    description: More flags for `abreast run`, such as `--with python@3.12`. No shell expands them.
    default: ""
  against:
    description: A branch, tag or commit. By default the pull request's base, or what a push replaced.
    default: ""
  python:
    description: An environment or its interpreter, whose packages both sets take. By default the one that earlier steps made, if it fits.
    default: ""
  fail-on:
    description: One of worse, slower, possibly-slower and inconclusive.
    default: worse
  cause-budget:
    description: How long to look for the cause of a slowdown, or 0 for not at all.
    default: 5m
  working-directory:
    description: The project's folder.
    default: .
  artifact-name:
    description: The name of the artifact. Each job of a matrix needs its own.
    default: abreast-report

outputs:
  status:
    description: The exit status of `abreast run`.
    value: ${{ steps.compare.outputs.status }}
  report:
    description: The folder with the reports and the tables.
    value: ${{ steps.compare.outputs.report }}

runs:
  using: composite
  steps:
    - name: Fetch the history
      id: history
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        AGAINST: ${{ inputs.against }}
        BEFORE: ${{ github.event.merge_group.base_sha || github.event.before }}
        TOKEN: ${{ github.token }}
      run: |
        refuse() { echo "::error title=Abreast::$1"; exit 2; }
        [[ $GITHUB_EVENT_NAME != pull_request_target ]] ||
          refuse "It runs the pull request's code, which here could read your secrets. Use pull_request."
        git rev-parse --git-dir >/dev/null || refuse "There is no repository. Put actions/checkout first."
        [[ $AGAINST != -* && $AGAINST != *[[:space:]]* ]] || refuse "The input against is no revision."

        # The job's own token goes to this one server, if that asks, and is not written down.
        # shellcheck disable=SC2016
        login='!f() { echo username=x-access-token; echo "password=$TOKEN"; }; f'
        fetch() { git -c "credential.$GITHUB_SERVER_URL.helper=$login" fetch --quiet "$@"; }
        wanted=("$(git rev-parse HEAD)")
        branch=${GITHUB_BASE_REF:-}
        [[ -z $AGAINST ]] || branch='*'
        [[ -z $branch ]] || wanted+=("+refs/heads/$branch:refs/remotes/origin/$branch")
        [[ $(git rev-parse --is-shallow-repository) == false ]] || wanted=(--unshallow "${wanted[@]}")
        fetch --tags --force --no-recurse-submodules origin "${wanted[@]}"

        if [[ $AGAINST ]]; then
          against=$AGAINST
        elif [[ $branch ]]; then
          against=origin/$branch
        elif [[ $BEFORE ]] && git merge-base --is-ancestor "$BEFORE" HEAD 2>/dev/null; then
          against=$BEFORE
        else
          against=HEAD~1
        fi
        echo "against=$against" >>"$GITHUB_OUTPUT"

    - uses: actions/setup-python@v6
      id: python
      with:
        python-version: "3.13"
        update-environment: false

    - name: Install Abreast
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        # In a container, this Python finds its own library only so.
        export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}${PYTHON%/bin/*}/lib
        "$PYTHON" -I -m venv "$RUNNER_TEMP/abreast"
        "$RUNNER_TEMP/abreast/bin/pip" install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"

    - uses: actions/cache/restore@v5
      id: cache
      with:
        path: ~/.cache/abreast
        key: abreast-${{ runner.arch }}-${{ inputs.artifact-name }}-${{ hashFiles('**/*.lock', '**/*lock*.toml', '**/*lock.y*ml', '**/pyproject.toml', '**/*requirements*.txt', '**/environment*.y*ml') }}
        restore-keys: abreast-${{ runner.arch }}-${{ inputs.artifact-name }}-

    - name: Compare
      id: compare
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_AGAINST: ${{ steps.history.outputs.against }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_CAUSE_BUDGET: ${{ inputs.cause-budget }}
        INPUT_PYTHON: ${{ inputs.python }}
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}${PYTHON%/bin/*}/lib
        "$RUNNER_TEMP/abreast/bin/python" -P -m abreast.cli.action

    - uses: actions/upload-artifact@v7
      if: ${{ !cancelled() && steps.compare.outputs.report }}
      with:
        name: ${{ inputs.artifact-name }}
        path: ${{ steps.compare.outputs.report }}
        overwrite: true

    - name: Drop the environments that this run did not use
      if: ${{ !cancelled() && steps.compare.outputs.report && steps.cache.outputs.cache-hit != 'true' }}
      shell: bash
      continue-on-error: true
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}${PYTHON%/bin/*}/lib
        "$RUNNER_TEMP/abreast/bin/abreast" cache --prune 0.25

    - uses: actions/cache/save@v5
      if: ${{ !cancelled() && steps.compare.outputs.report && steps.cache.outputs.cache-hit != 'true' }}
      with:
        path: ~/.cache/abreast
        key: ${{ steps.cache.outputs.cache-primary-key }}
