name: Release

# Started by hand on a branch, it builds and tries everything, and publishes nothing.
on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

env:
  RUST: "1.95"
  MATURIN: v1.17.0

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUST" --profile minimal -c clippy -c rustfmt && rustup default "$RUST"
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run

  source:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
      - name: Check that the tag is the version
        if: github.ref_type == 'tag'
        run: test "$GITHUB_REF_NAME" = "v$(jq -r .version server.json)"
      # The MCP registry looks for the server's name in the README of the published wheel.
      - name: Fill in the owner and the repository
        run: |
          name="io.github.$GITHUB_REPOSITORY_OWNER/writefence"
          url="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
          jq --arg name "$name" --arg url "$url" \
            '.name = $name | .repository = {url: $url, source: "github"}' server.json > filled.json
          mv filled.json server.json
          printf '\n<!-- mcp-name: %s -->\n' "$name" >> README.md
          sed -i "/^readme = /a repository = \"$url\"" Cargo.toml
      - uses: actions/upload-artifact@v4
        with:
          name: metadata
          path: |
            Cargo.toml
            README.md
            server.json
      - uses: PyO3/maturin-action@v1
        with:
          command: sdist
          args: --out dist
          maturin-version: ${{ env.MATURIN }}
          rust-toolchain: ${{ env.RUST }}
      - uses: actions/upload-artifact@v4
        with:
          name: python-sdist
          path: dist/*

  build:
    needs: source
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: macos-15, target: aarch64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: metadata
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          args: --release --out dist
          manylinux: "2_28"
          maturin-version: ${{ env.MATURIN }}
          rust-toolchain: ${{ env.RUST }}
      - name: Install the wheel, and test it on this platform
        run: |
          python -m venv "$RUNNER_TEMP/venv"
          bin=$RUNNER_TEMP/venv/bin
          "$bin/pip" install --no-index dist/*.whl
          PYTHONPATH=benches python python/tests/install/program.py "$bin/writefence"
          "$bin/python" -I python/tests/install/package.py
          scripts/test-python "$bin/writefence" "$RUNNER_TEMP/tools"
      - name: Pack the wheel's binary
        env:
          TARGET: ${{ matrix.target }}
        run: tar -czf "writefence-$TARGET.tar.gz" LICENSE README.md -C "$RUNNER_TEMP/venv/bin" writefence
      - uses: actions/upload-artifact@v4
        with:
          name: python-${{ matrix.target }}
          path: dist/*
      - uses: actions/upload-artifact@v4
        with:
          name: binary-${{ matrix.target }}
          path: writefence-*.tar.gz

  github:
    if: github.ref_type == 'tag'
    needs: [test, build]
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
        run: |
          sha256sum writefence-* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --verify-tag \
            --generate-notes writefence-* server.json SHA256SUMS

  pypi:
    needs: github
    runs-on: ubuntu-latest
    timeout-minutes: 10
    environment: release
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          pattern: python-*
          path: dist
          merge-multiple: true
      - uses: pypa/gh-action-pypi-publish@release/v1

  crate:
    needs: github
    runs-on: ubuntu-latest
    timeout-minutes: 20
    environment: release
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: metadata
      - run: rustup toolchain install "$RUST" --profile minimal && rustup default "$RUST"
      # Cargo publishes each crate after those that it depends on.
      - env:
          CARGO_REGISTRY_TOKEN: ${{ secrets.CARGO_REGISTRY_TOKEN }}
        run: cargo publish --locked --allow-dirty --workspace

  mcp-registry:
    needs: pypi
    runs-on: ubuntu-latest
    timeout-minutes: 10
    environment: release
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: metadata
      - env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh release download --repo modelcontextprotocol/registry \
            --pattern mcp-publisher_linux_amd64.tar.gz --output - | tar -xz mcp-publisher
          ./mcp-publisher login github-oidc
          ./mcp-publisher publish
