$schema: "https://json-schema.org/draft/2020-12/schema"
description: A run of the benchmark. docs/workflow.md explains each key.
type: object
additionalProperties: false
properties:
  name: {$ref: "#/$defs/name", not: {const: published}}
  datasets: {type: array, minItems: 1, items: {$ref: "#/$defs/dataset"}}
  rankers: {type: array, minItems: 1, items: {$ref: "#/$defs/ranker"}}
  sizes: {$ref: "#/$defs/sizes"}
  explainers: {type: array, items: {$ref: "#/$defs/explainer"}}
  queries: {$ref: "#/$defs/count"}
  budget: {$ref: "#/$defs/budget"}
  other_budgets: {$ref: "#/$defs/budgets", default: []}
  seed: {type: integer, minimum: 0}
  estimator: {type: string, default: auto}
  metrics:
    $ref: "#/$defs/metrics"
    default: [fidelity, weighted_fidelity, preservation, deletion, preservation_area, deletion_area, prediction, stability]
  analyzer: {type: string, default: words}
  mask_query: {type: boolean, default: true}
  measure:
    type: [string, object]
    default: ndcg
    additionalProperties: false
    properties: {gain: {type: string}, discount: {type: string}, cutoff: {type: integer}, normalise: {type: boolean}}
  relevance: {enum: [scores, judgments], default: scores}
  depth: {$ref: "#/$defs/count", default: 100}
  shard_size: {$ref: "#/$defs/count", default: 50}
  experiments: {type: array, default: [], items: {$ref: "#/$defs/experiment"}}
  stand_ins:
    type: object
    default: {}
    additionalProperties: false
    properties:
      msmarco: &stand_in {type: [string, array], items: {type: string}}
      robust04: *stand_in
      bm25: *stand_in
      bert: *stand_in
      t5: *stand_in
      llama2: *stand_in
  beside: {type: string, description: "the folder of a published run"}
  only:
    type: object
    default: {}
    additionalProperties: false
    properties:
      datasets: {$ref: "#/$defs/names"}
      rankers: {$ref: "#/$defs/names"}
      sizes: {$ref: "#/$defs/sizes"}
      queries: {$ref: "#/$defs/count"}

$defs:
  name: {type: string, pattern: "^[A-Za-z0-9][A-Za-z0-9_.+-]*$"}
  count: {type: integer, minimum: 1}
  budget: {type: integer, minimum: 4, maximum: 1000000}
  budgets: {type: array, uniqueItems: true, items: {$ref: "#/$defs/budget"}}
  sizes: {type: array, uniqueItems: true, items: {type: integer, minimum: 2, maximum: 2000}}
  metrics: {type: array, uniqueItems: true, items: {type: string}}
  names: {type: array, minItems: 1, uniqueItems: true, items: {type: string}}
  paths: {type: array, minItems: 1, items: {type: string}}
  dataset:
    type: object
    additionalProperties: false
    required: [name]
    properties:
      name: {$ref: "#/$defs/name"}
      label: {type: string}
      path: {type: string}
      id_column: {type: [string, integer]}
      text_columns: {type: array, minItems: 1, items: {type: [string, integer]}}
      ir_datasets: {type: string}
      query_field: {type: string}
      run: {type: string}
      register: {type: string}
      loader: {type: string}
      options: {type: object}
      index: {type: string, description: "memory, lucene, or the folder of a Lucene index"}
      svmlight:
        type: object
        additionalProperties: false
        required: [train, test]
        properties:
          train: {$ref: "#/$defs/paths"}
          validation: {type: string}
          test: {type: string}
          background: {$ref: "#/$defs/count"}
    dependentRequired: {register: [ir_datasets], options: [loader], id_column: [path], text_columns: [path]}
  ranker:
    type: object
    additionalProperties: false
    required: [name, type]
    properties:
      name: {$ref: "#/$defs/name"}
      label: {type: string}
      type: {type: string}
      model: {type: string}
      precision: {enum: [auto, float32, bfloat16]}
      max_length: {$ref: "#/$defs/count"}
      long_documents: {enum: [cut, maxp]}
      options: {type: object, description: "further arguments of the type"}
      signals: {type: object, description: "this key and the next four describe a stack"}
      combine: {type: [string, object]}
      normalise: {type: string}
      rrf_constant: {type: number}
      then: {type: [array, object]}
      datasets: {$ref: "#/$defs/names"}
      sizes: {$ref: "#/$defs/sizes"}
      queries: {$ref: "#/$defs/count"}
      budget: {$ref: "#/$defs/budget"}
      other_budgets: {$ref: "#/$defs/budgets"}
      metrics: {$ref: "#/$defs/metrics", minItems: 1}
      shard_size: {$ref: "#/$defs/count"}
      max_requests: {$ref: "#/$defs/count"}
      gpu: {type: boolean}
      mem_mb: {$ref: "#/$defs/count"}
      pairs_per_second: {type: number, exclusiveMinimum: 0}
  explainer:
    type: [string, object]
    additionalProperties: false
    required: [name]
    properties:
      name: {$ref: "#/$defs/name"}
      label: {type: string}
      type: {type: string}
      estimator: {type: string}
      rankers: {$ref: "#/$defs/names"}
      options: {type: object}
  experiment:
    type: object
    additionalProperties: false
    required: [name]
    properties:
      name: {type: string}
      dataset: {type: string}
      ranker: {type: string}
      size: {type: integer, minimum: 2}
      queries: {$ref: "#/$defs/count"}
      budget: {$ref: "#/$defs/budget"}
      options: {type: object}
