$schema: https://json-schema.org/draft/2020-12/schema
# A `description` finishes the sentence "... is not" in an error message.
description: a map of settings
type: object
additionalProperties: false
properties:
  title: &text {description: text, type: string, minLength: 1}
  tags: &texts {description: a list of texts, type: array, items: *text}
  aliases: *texts
  threshold: &threshold
    description: a fraction between 0 and 1, such as 0.03 or 3%
    type: number
    format: fraction
    exclusiveMinimum: 0
    exclusiveMaximum: 1
  plot: &plot
    description: "a map such as {kind: relative, x: size}"
    type: object
    additionalProperties: false
    required: [kind]
    properties:
      kind: {enum: [relative, lines, bars, map]}
      x: *text
      memory: {description: true or false, type: boolean}
    if: {properties: {kind: {enum: [relative, lines, map]}}, required: [kind]}
    then: {required: [x]}
  benchmarks:
    description: a map from benchmarks' names to their settings
    type: object
    propertyNames: &name
      description: a name made of letters, digits and "_"
      type: string
      pattern: '^\w+\Z'
    additionalProperties:
      description: a map of settings
      type: [object, "null"]
      additionalProperties: false
      properties:
        title: *text
        group: *text
        tags: *texts
        devices:
          description: a list of devices
          type: array
          items: {enum: [cpu, cuda, xpu, mps]}
        threshold: *threshold
        clock: {enum: [wall, submit, device]}
        unstable: {<<: *text, description: the reason as text}
        check: {description: true or false, type: boolean}
        plot: *plot
        params: &grids
          type: array
          items:
            description: a map from parameters' names to their values
            type: object
            propertyNames: *name
            additionalProperties:
              description: a list of one value or more
              type: array
              minItems: 1
              items:
                description: a number, text, true, false, null or a list of those
                type: [number, string, boolean, "null", array]
                items:
                  description: a number, text, true, false, null or a list of those
                  type: [number, string, boolean, "null", array]
        quick: *grids
        sweep: *grids
