# Added to every set of the torch runtime that Abreast builds.
dependencies:
  - python>=3.9
  - pytorch
  - numpy
  - pillow # training's `images` decodes JPEGs
