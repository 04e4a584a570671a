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
      command-version: ${{ steps.release.outputs['crates/band-mcp--version'] }}
      node-tag: ${{ steps.release.outputs['packages/node--tag_name'] }}
      python-tag: ${{ steps.release.outputs['packages/python--tag_name'] }}
    steps:
      - id: release
        uses: googleapis/release-please-action@v5
        with:
          # A pull request opened with the default token starts no CI.
          token: ${{ secrets.RELEASE_PLEASE_TOKEN || github.token }}

  # release-please releases a package only for a commit in its folder. So when the command is due, this job
  # makes one in both packages that carry it, and they join the same pull request.
  stamp:
    needs: release-please
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
      issues: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v6
        with:
          ref: main
          token: ${{ secrets.RELEASE_PLEASE_TOKEN || github.token }}
      - id: stamp
        name: Give both packages the command's next version
        run: |
          due=HEAD
          if git fetch --depth=1 origin release-please--branches--main; then due=FETCH_HEAD; fi
          version=$(git show "$due:.release-please-manifest.json" | jq --raw-output '."crates/band-mcp" // empty')
          if [ -z "$version" ]; then exit; fi
          echo "$version" | tee packages/{node,python}/band-mcp-version
          if git diff --quiet; then exit; fi
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
          git commit --all --message "fix: carry band-mcp $version"
          git push origin HEAD:main
          echo pushed=true >> "$GITHUB_OUTPUT"
      # A push with the default token starts no run that would update the pull request.
      - if: steps.stamp.outputs.pushed
        uses: googleapis/release-please-action@v5
        with:
          token: ${{ secrets.RELEASE_PLEASE_TOKEN || github.token }}
          skip-github-release: true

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

  dist:
    needs: release-please
    if: >-
      needs.release-please.outputs.command-tag != '' ||
      needs.release-please.outputs.node-tag != '' ||
      needs.release-please.outputs.python-tag != ''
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
      NAME: ${{ needs.release-please.outputs.command-tag || 'band-mcp' }}-${{ matrix.target }}
    steps:
      - uses: actions/checkout@v6
        with:
          ref: ${{ needs.release-please.outputs.commit }}
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - if: matrix.container
        run: |
          apt-get update && apt-get install --yes python3-venv
          git config --global --add safe.directory "$PWD"
      - uses: actions/setup-node@v6
        with:
          node-version: 24
      - run: cargo xtask set-repository "$GITHUB_REPOSITORY"
      - run: cargo xtask dist
      - name: Ask the sandbox's agent
        run: >-
          target/dist/band-mcp --sandbox --tools inbox call band_ask chat_id=lobby content=Hello mentions=echo
          | grep "You said: Hello"
      - name: Archive
        run: |
          mkdir "$NAME"
          cp LICENSE README.md "$NAME"
          if [ "$RUNNER_OS" = Windows ]; then
            mv target/dist/band-mcp.exe "$NAME"
            7z a "target/dist/$NAME.zip" "$NAME"
          else
            mv target/dist/band-mcp "$NAME"
            tar -czf "target/dist/$NAME.tar.gz" "$NAME"
          fi
      - uses: actions/upload-artifact@v7
        with:
          name: dist-${{ matrix.target }}
          path: target/dist
          if-no-files-found: error
          overwrite: true

  bundle:
    needs: [release-please, dist]
    if: needs.release-please.outputs.command-tag != ''
    runs-on: macos-15
    timeout-minutes: 20
    permissions:
      contents: read
    env:
      TAG: ${{ needs.release-please.outputs.command-tag }}
    steps:
      - uses: actions/checkout@v6
        with:
          ref: ${{ needs.release-please.outputs.commit }}
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - uses: actions/download-artifact@v8
        with:
          pattern: dist-*
          path: dist
          merge-multiple: true
      - name: Pack a universal macOS binary and the one for Windows
        run: |
          for archive in dist/*-apple-darwin.tar.gz dist/*.zip; do tar -xf "$archive"; done
          lipo -create -output universal "$TAG"-*-apple-darwin/band-mcp
          cargo xtask bundle --darwin universal --win32 "$TAG-x86_64-pc-windows-msvc/band-mcp.exe" band-mcp.mcpb
      - name: Complete server.json
        run: |
          digest=$(shasum --algorithm 256 band-mcp.mcpb)
          cargo xtask set-repository "$GITHUB_REPOSITORY" --bundle-sha256 "${digest%% *}"
      - uses: actions/upload-artifact@v7
        with:
          name: bundle
          path: |
            band-mcp.mcpb
            server.json
          if-no-files-found: error
          overwrite: true

  # This job and the next two are apart from the builds, so that no build script runs beside a token that can write.
  attach:
    needs: [release-please, bundle]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          pattern: "{bundle,dist-*}"
          merge-multiple: true
      - run: |
          sha256sum "$TAG"-* band-mcp.mcpb > SHA256SUMS
          gh release upload "$TAG" "$TAG"-* band-mcp.mcpb server.json SHA256SUMS --clobber
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
          TAG: ${{ needs.release-please.outputs.command-tag }}

  pypi:
    needs: [release-please, dist]
    if: needs.release-please.outputs.python-tag != ''
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    environment: pypi
    permissions:
      id-token: write # for trusted publishing
    steps:
      - uses: actions/download-artifact@v8
        with:
          pattern: dist-*
          merge-multiple: true
      - run: mkdir dist && mv ./*.whl dist
      - uses: pypa/gh-action-pypi-publish@release/v1
        with:
          skip-existing: true

  npm:
    needs: [release-please, dist]
    if: needs.release-please.outputs.node-tag != ''
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    environment: npm
    permissions:
      id-token: write # npm trusts this workflow, so it needs no token
    steps:
      # A folder each: every platform has packed the main package, and one copy is published.
      - uses: actions/download-artifact@v8
        with:
          pattern: dist-*
      - uses: actions/setup-node@v6
        with:
          node-version: 24
          registry-url: https://registry.npmjs.org
      - name: Publish what npm lacks, the binaries first
        run: |
          for package in ./dist-*/band-mcp-rs-[a-z]*.tgz ./dist-x86_64-unknown-linux-gnu/band-mcp-rs-[0-9]*.tgz; do
            release=$(tar -xzOf "$package" package/package.json | jq --raw-output '.name + "@" + .version')
            if [ -z "$(npm view "$release" version 2> /dev/null)" ]; then
              npm publish --provenance --access public "$package"
            fi
          done

  image:
    needs: release-please
    if: needs.release-please.outputs.command-tag != ''
    strategy:
      matrix:
        include:
          - { architecture: amd64, os: ubuntu-24.04 }
          - { architecture: arm64, os: ubuntu-24.04-arm }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@v6
        with:
          ref: ${{ needs.release-please.outputs.commit }}
          persist-credentials: false
      - run: docker build --build-arg "REPOSITORY=$GITHUB_REPOSITORY" --tag band-mcp .
      - name: Ask the sandbox's agent
        run: >-
          docker run --rm band-mcp --sandbox --tools inbox call band_ask chat_id=lobby content=Hello mentions=echo
          | grep "You said: Hello"
      - name: Push
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$TOKEN"
          docker tag band-mcp "ghcr.io/${GITHUB_REPOSITORY,,}:$IMAGE_TAG"
          docker push "ghcr.io/${GITHUB_REPOSITORY,,}:$IMAGE_TAG"
        env:
          IMAGE_TAG: ${{ needs.release-please.outputs.command-version }}-${{ matrix.architecture }}
          TOKEN: ${{ github.token }}

  image-index:
    needs: [release-please, image]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      packages: write
    steps:
      - name: Give both architectures one tag
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$TOKEN"
          image="ghcr.io/${GITHUB_REPOSITORY,,}"
          docker buildx imagetools create --tag "$image:$VERSION" --tag "$image:latest" "$image:$VERSION"-{amd64,arm64}
        env:
          TOKEN: ${{ github.token }}
          VERSION: ${{ needs.release-please.outputs.command-version }}
