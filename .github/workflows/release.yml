name: Release

on:
  push:
    branches: [main]

permissions: {}

concurrency: release

env:
  CARGO_TERM_COLOR: always
  # The workspace's `rust-version`.
  RUSTUP_TOOLCHAIN: "1.95"

defaults:
  run:
    shell: bash

jobs:
  release-please:
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
      issues: write # to create its labels
      pull-requests: write
    outputs:
      # The tagged commit, which need not be the one that started this run.
      commit: ${{ steps.release.outputs[format('{0}--sha', fromJSON(steps.release.outputs.paths_released || '[]')[0])] }}
      command-tag: ${{ steps.release.outputs['crates/band-mcp--tag_name'] }}
    steps:
      - id: release
        uses: googleapis/release-please-action@v5
        with:
          # A pull request opened with the default token starts no CI.
          token: ${{ secrets.RELEASE_PLEASE_TOKEN || github.token }}

  crates:
    needs: release-please
    if: needs.release-please.outputs.commit != ''
    runs-on: ubuntu-24.04
    # A first release waits ten minutes for each new crate past the fifth.
    timeout-minutes: 150
    environment: crates-io
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v6
        with:
          ref: ${{ needs.release-please.outputs.commit }}
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: cargo xtask set-repository "$GITHUB_REPOSITORY"
      - run: cargo xtask publish -- --allow-dirty
        env:
          CARGO_REGISTRY_TOKEN: ${{ secrets.CARGO_REGISTRY_TOKEN }}
      - uses: actions/upload-artifact@v7
        with:
          name: server.json
          path: server.json
          overwrite: true

  binaries:
    needs: release-please
    if: needs.release-please.outputs.command-tag != ''
    strategy:
      fail-fast: false
      matrix:
        include:
          # In Debian 12, so that the binary asks for no glibc newer than 2.36.
          - { target: x86_64-unknown-linux-gnu, os: ubuntu-24.04, container: "rust:bookworm" }
          - { target: aarch64-unknown-linux-gnu, os: ubuntu-24.04-arm, container: "rust:bookworm" }
          - { target: x86_64-apple-darwin, os: macos-15-intel }
          - { target: aarch64-apple-darwin, os: macos-15 }
          - { target: x86_64-pc-windows-msvc, os: windows-2025 }
    runs-on: ${{ matrix.os }}
    container: ${{ matrix.container }}
    timeout-minutes: 60
    permissions:
      contents: read
    env:
      TARGET: ${{ matrix.target }}
      NAME: ${{ needs.release-please.outputs.command-tag }}-${{ matrix.target }}
    steps:
      - uses: actions/checkout@v6
        with:
          ref: ${{ needs.release-please.outputs.command-tag }}
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: cargo build --release --locked --package band-mcp --target "$TARGET"
      - name: Ask the sandbox's agent
        run: >-
          "target/$TARGET/release/band-mcp" --sandbox --tools inbox call band_ask chat_id=lobby content=Hello mentions=echo
          | grep "You said: Hello"
      - name: Archive
        run: |
          mkdir dist "$NAME"
          cp LICENSE README.md "$NAME"
          if [ "$RUNNER_OS" = Windows ]; then
            cp "target/$TARGET/release/band-mcp.exe" "$NAME"
            7z a "dist/$NAME.zip" "$NAME"
          else
            cp "target/$TARGET/release/band-mcp" "$NAME"
            tar -czf "dist/$NAME.tar.gz" "$NAME"
          fi
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.target }}
          path: dist
          if-no-files-found: error

  # Apart from the builds, so that no build script runs beside a token that can write.
  attach:
    needs: [release-please, binaries]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          pattern: "*-*-*" # the targets
          merge-multiple: true
      - run: |
          sha256sum band-mcp-* > SHA256SUMS
          gh release upload "$TAG" band-mcp-* SHA256SUMS --clobber
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
          TAG: ${{ needs.release-please.outputs.command-tag }}
