# The checks that fail on purpose, as `scenario:check`. A warning counts as a failure.
server:
  # Every schema is flattened, so that every model provider takes it.
  - json-schema-2020-12:json-schema-2020-12-$defs
  - json-schema-2020-12:json-schema-2020-12-$schema
  # An unknown argument is dropped with a note, so a schema does not forbid it.
  - json-schema-2020-12:json-schema-2020-12-additionalProperties

  # These warn that there is no session id. Without one, any replica can answer any request.
  - server-sse-multiple-streams:server-sse-multiple-streams-session
  - server-sse-polling:server-sse-polling-session

  # Only tools are served: the lists of prompts and resources are empty, and there are no completions.
  - completion-complete:completion-complete
  - prompts-get-embedded-resource:prompts-get-embedded-resource
  - prompts-get-simple:prompts-get-simple
  - prompts-get-with-args:prompts-get-with-args
  - prompts-get-with-image:prompts-get-with-image
  - resources-read-binary:resources-read-binary
  - resources-read-text:resources-read-text
  - resources-subscribe:resources-subscribe
  - resources-templates-read:resources-templates-read
  - resources-unsubscribe:resources-unsubscribe

  # The log goes to the operator, not to the client, and `logging` is not declared.
  - logging-set-level:logging-set-level
  - tools-call-with-logging:tools-call-with-logging

  # A tool never asks its client for input or for a model's answer.
  - elicitation-sep1034-defaults:elicitation-sep1034-general
  - elicitation-sep1330-enums:elicitation-sep1330-general
  - tools-call-elicitation:tools-call-elicitation
  - tools-call-sampling:tools-call-sampling
