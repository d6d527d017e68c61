# Plain Python. scripts/abreast/config/runtimes.py describes the keys of these files.
marks: []
dependencies:
  - python>=3.9
