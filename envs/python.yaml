# Added to every set of the plain python runtime that Abreast builds.
dependencies:
  - python>=3.9
