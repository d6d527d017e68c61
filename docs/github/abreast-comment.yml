# Keeps one comment on the pull request up to date with the report of abreast.yml.
# It may write, so it never checks out or runs the pull request's code. The report is only text to it.
name: Abreast comment

on:
  workflow_run:
    workflows: [Abreast]
    types: [completed]

permissions:
  actions: read
  pull-requests: write

concurrency:
  group: abreast-comment-${{ github.event.workflow_run.head_repository.id }}-${{ github.event.workflow_run.head_branch }}

defaults:
  run:
    shell: bash

jobs:
  comment:
    if: github.event.workflow_run.event == 'pull_request' && github.event.workflow_run.conclusion != 'cancelled'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/download-artifact@v8
        continue-on-error: true # without a report, the comment says so
        with:
          name: abreast-report
          path: ${{ runner.temp }}/abreast-report
          run-id: ${{ github.event.workflow_run.id }}
          github-token: ${{ github.token }}
      - name: Comment
        env:
          GH_TOKEN: ${{ github.token }}
          HEAD_SHA: ${{ github.event.workflow_run.head_sha }}
          RUN_URL: ${{ github.event.workflow_run.html_url }}
        run: |
          report="$RUNNER_TEMP/abreast-report/report.md"
          {
            echo "<!-- abreast -->"
            if [[ -f $report && ! -L $report ]]; then
              head -c 65000 "$report"
            else
              echo "Abreast ended without a report."
            fi
            printf '\nAt %s. [The run and its files](%s)\n' "$HEAD_SHA" "$RUN_URL"
          } > comment.md

          # GitHub says which pull request this was. The artifact could name any.
          api="repos/$GITHUB_REPOSITORY"
          numbers=$(gh api --paginate "$api/pulls" --jq '.[] | select(.head.sha == env.HEAD_SHA) | .number')
          for number in $numbers; do
            ids=$(gh api --paginate "$api/issues/$number/comments" --jq '.[]
              | select(.user.login == "github-actions[bot]" and (.body | startswith("<!-- abreast -->")))
              | .id')
            if [[ $ids ]]; then
              gh api --silent --method PATCH "$api/issues/comments/${ids%%$'\n'*}" --field body=@comment.md
            else
              gh api --silent "$api/issues/$number/comments" --field body=@comment.md
            fi
          done
