# Plain Python. docs/development.md describes the keys of these files.
marks: []
dependencies:
  - python>=3.9
