name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal -c clippy -c rustfmt && rustup default 1.95
      # Some tests mount in a user namespace, which Ubuntu forbids by default.
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run

  macos:
    runs-on: macos-15
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      # The agents in the tests write GNU's dialect of sed and the core utilities.
      - name: Install what the tests start
        run: |
          brew install postgresql@17 pgbouncer gnu-sed coreutils
          mkdir "$RUNNER_TEMP/bin"
          printf '#!/bin/sh\nexec "%s" "$@"\n' \
            "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome" > "$RUNNER_TEMP/bin/chromium"
          chmod +x "$RUNNER_TEMP/bin/chromium"
          {
            echo "$RUNNER_TEMP/bin"
            echo "$(brew --prefix postgresql@17)/bin"
            echo "$(brew --prefix gnu-sed)/libexec/gnubin"
            echo "$(brew --prefix coreutils)/libexec/gnubin"
          } >> "$GITHUB_PATH"
      - run: scripts/test
