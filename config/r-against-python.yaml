# How much slower is torch from R than from Python?
sets:
  - name: Python
    packages: [python@3.12, torch@2.13.0]
  - name: R, reticulate
    packages: [r-base@4.5, r-reticulate, python@3.12, torch@2.13.0]
  # The R torch package downloads its own libraries while its environment is built.
  # - name: R, torch
  #   packages: [r-torch@0.13.0]
suites: [training]
