# The checks that fail on purpose, as `scenario:check`. A warning counts as a failure.
server:
  # Every schema is flattened, so that every model provider takes it.
  - json-schema-2020-12:json-schema-2020-12-$defs
  - json-schema-2020-12:json-schema-2020-12-$schema
  - json-schema-2020-12:sep-2106-anchor-keyword-preserved
  - json-schema-2020-12:sep-2106-composition-keywords-preserved
  - json-schema-2020-12:sep-2106-conditional-keywords-preserved
  # An unknown argument is dropped with a note, so a schema does not forbid it.
  - json-schema-2020-12:json-schema-2020-12-additionalProperties

  # Only tools are served: the lists of prompts and resources are empty, and there are no completions.
  - completion-complete:completion-complete
  - input-required-result-non-tool-request:sep-2322-non-tool-incomplete
  - prompts-get-embedded-resource:prompts-get-embedded-resource
  - prompts-get-simple:prompts-get-simple
  - prompts-get-with-args:prompts-get-with-args
  - prompts-get-with-image:prompts-get-with-image
  - resources-read-binary:resources-read-binary
  - resources-read-text:resources-read-text
  - resources-templates-read:resources-templates-read

  # A tool never asks its client for input or for a model's answer, so the fixture lacks the tools
  # that these call. They get the failed result of an unknown tool.
  - input-required-result-basic-elicitation:sep-2322-elicitation-incomplete
  - input-required-result-basic-list-roots:sep-2322-list-roots-incomplete
  - input-required-result-basic-sampling:sep-2322-sampling-incomplete
  - input-required-result-capability-check:sep-2322-respect-client-capabilities
  - input-required-result-missing-input-response:sep-2322-missing-response-rerequests
  - input-required-result-multi-round:sep-2322-multi-round-r1
  - input-required-result-multiple-input-requests:sep-2322-multiple-inputs-incomplete
  - input-required-result-request-state:sep-2322-request-state-incomplete
  - input-required-result-result-type:sep-2322-result-type-included
  - input-required-result-tampered-state:sep-2322-reject-tampered-state
  - input-required-result-validate-input:sep-2322-validate-input-responses
  - server-stateless:sep-2575-missing-capability-http-400
  - server-stateless:sep-2575-server-rejects-undeclared-capability
