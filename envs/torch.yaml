marks: [pytorch, torch]
devices: [cpu, cuda, xpu]
dependencies:
  - python>=3.9
  - pytorch
  - numpy
  - pillow # training's `images` decodes JPEGs
builds:
  cpu: pytorch=*=cpu*
  cuda: pytorch=*=cuda*
