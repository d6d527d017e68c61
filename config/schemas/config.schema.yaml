$schema: https://json-schema.org/draft/2020-12/schema
# A `description` finishes the sentence "... is not" in an error message.
description: a map of settings
type: object
additionalProperties: false
properties:
  sets:
    description: a list of one set or more, each a map with a name
    type: array
    minItems: 1
    maxItems: 100
    items:
      description: a map with a name, and packages or a prefix
      type: object
      additionalProperties: false
      required: [name]
      properties:
        name: &text
          description: text on one line
          type: string
          pattern: '^[^\x00-\x1f]*[^\x00-\x20][^\x00-\x1f]*\Z'
        packages: &texts
          description: a list of texts
          type: array
          items: *text
        prefix: *text
        variables: &variables
          description: a map from the names of environment variables to their values
          type: object
          propertyNames: &variable
            description: the name of an environment variable
            type: string
            pattern: '^[A-Za-z_][A-Za-z0-9_]*\Z'
          additionalProperties:
            description: text, a whole number, or null for the shell's own value
            type: [string, integer, "null"]
            pattern: '^[^\x00]*\Z'
        build_variables: &build_variables
          description: a map from the names of environment variables to their values
          type: object
          propertyNames: *variable
          additionalProperties:
            description: text, or a whole number
            type: [string, integer]
            pattern: '^[^\x00]*\Z'
        # A set that names none gets the first of its language that its packages mark.
        runtime:
          enum: [torch, cupy, jax, sycl, opencl, numpy, python, rtorch, reticulate, r, julia]
        pip_index: *text
  packages: {<<: *texts, default: []}
  variables: {<<: *variables, default: {}}
  build_variables: {<<: *build_variables, default: {}}
  extras: {<<: *texts, default: []}
  python: *text
  baseline: *text
  suites: {<<: *texts, description: a list of one suite or more, minItems: 1}
  commands:
    description: a list of one command or more
    type: array
    minItems: 1
    maxItems: 1000
    items:
      description: a command, as text or as a list of words
      type: [string, array]
      pattern: '^[^\x00]*[^\x00-\x20][^\x00]*\Z'
      maxLength: 10000
      minItems: 1
      items: {description: a word, type: string, pattern: '^[^\x00]*\Z'}
  imports:
    description: a list of one module or more
    type: array
    minItems: 1
    maxItems: 1000
    items:
      description: the name of a module, such as torch.nn
      type: string
      pattern: '^(?!\d)\w+(\.\w+)*\Z'
  share: {<<: *texts, default: []}
  pytest_args: *text
  enable: {<<: *texts, default: []}
  disable: {<<: *texts, default: []}
  tags: {<<: *texts, default: []}
  filter: *text
  accept: {<<: *texts, default: []}
  preset: {enum: [quick, sweep, full], default: quick}
  devices:
    description: a list of one device or more
    type: array
    minItems: 1
    items: {enum: [auto, cpu, cuda, xpu]}
    default: [auto]
  threads:
    description: auto, a thread count, or a list of counts
    type: array
    minItems: 1
    items:
      description: auto, or a whole number from 1 up
      type: [integer, string]
      minimum: 1
      pattern: '^auto\Z'
    default: [1]
  lanes:
    description: auto, or a whole number from 1 up
    type: [integer, string]
    minimum: 1
    pattern: '^auto\Z'
    default: auto
  threshold:
    <<: &fraction
      description: a fraction between 0 and 1, such as 0.03 or 3%
      type: number
      format: fraction
      exclusiveMinimum: 0
      exclusiveMaximum: 1
    default: 0.03
  budget: &duration
    description: a length of time, such as 90s, 3m or 1h
    type: number
    format: duration
    exclusiveMinimum: 0
  timeout: {<<: *duration, default: 5m}
  grow:
    description: a length of time, such as 15s or 1m, or 0
    type: number
    format: duration
    minimum: 0
    default: 15s
  steps: {description: true or false, type: boolean, default: false}
  tolerance:
    description: a relative error from 0 to 1, such as 1e-4 or 1%
    type: number
    format: fraction
    minimum: 0
    maximum: 1
  results: {<<: *text, default: results}
  cache: *text
  run:
    description: a run's name, made of letters, digits, ".", "_" and "-", that starts with a letter or digit
    type: string
    pattern: '^(\d{4}-\d\d-\d\d/)?\w[\w.-]{0,99}\Z'
  machine: *text
  data:
    <<: &named
      description: a map from names to texts
      type: object
      propertyNames: *text
      additionalProperties: *text
    default: {}
  repositories: {<<: *named, default: {}}
  history:
    description: a map of settings
    type: object
    additionalProperties: false
    properties:
      threshold: *fraction
      keep_environments: &days
        description: a number of days, such as 30 or 30d
        type: [number, "null"]
        format: days
        minimum: 0
        maximum: 100000
      keep_samples: *days
      on_change:
        description: a command for the shell, or a list of its words
        type: [string, array, "null"]
        items: {description: text, type: string}
    default: {}
