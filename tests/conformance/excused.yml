# Checks that cannot apply, in scenarios that do. One that starts to pass fails the run.
server:
  # These call the suite's example tools: test_reconnection, test_missing_capability (two checks),
  # test_streaming_elicitation and test_logging_tool.
  - server-sse-polling:server-sse-disconnect-resume
  - server-stateless:sep-2575-server-rejects-undeclared-capability
  - server-stateless:sep-2575-missing-capability-http-400
  - server-stateless:sep-2575-http-server-no-independent-requests-on-stream
  - server-stateless:sep-2575-server-no-log-without-loglevel
  # writefence has no prompts.
  - caching:sep-2549-prompts-list-caching-hints
