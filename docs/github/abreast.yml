# Copy this to .github/workflows/, and put Abreast's repository and commit in the last line.
name: Abreast

on:
  pull_request:
  push: # so that every pull request starts from the environments of main
    branches: [main]

permissions:
  contents: read

jobs:
  compare:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: OWNER/abreast@COMMIT
