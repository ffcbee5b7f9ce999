# A tag such as v0.2.0 builds, tests and publishes a release. A manual run stops after the tests.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

env:
  REPOSITORY: ${{ github.server_url }}/${{ github.repository }}

defaults:
  run:
    shell: bash

jobs:
  platform:
    name: Build ${{ matrix.target }}
    strategy:
      fail-fast: false
      matrix:
        include:
          # Built against glibc 2.28, the Linux packages run on distributions from 2019 on.
          - { target: x86_64-unknown-linux-gnu, runner: ubuntu-24.04, container: quay.io/pypa/manylinux_2_28_x86_64 }
          - { target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04-arm, container: quay.io/pypa/manylinux_2_28_aarch64 }
          - { target: x86_64-apple-darwin, runner: macos-15-intel }
          - { target: aarch64-apple-darwin, runner: macos-15 }
          - { target: x86_64-pc-windows-msvc, runner: windows-2025 }
          - { target: aarch64-pc-windows-msvc, runner: windows-11-arm }
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: dtolnay/rust-toolchain@1.95.0
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - if: ${{ !matrix.container }}
        uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - if: ${{ matrix.container }}
        run: echo /opt/python/cp312-cp312/bin >>"$GITHUB_PATH"
      - run: python -m pip install maturin==1.17.0
      - run: cargo install --locked --debug cargo-dist@0.34.0
      - run: .ci/release platform
      - uses: actions/upload-artifact@v4
        with:
          name: platform-${{ matrix.target }}
          path: target/release-files

  common:
    name: Build the install scripts and the npm package
    needs: platform
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: dtolnay/rust-toolchain@1.95.0
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - uses: actions/download-artifact@v4
        with:
          pattern: platform-*
          merge-multiple: true
          path: target/release-files
      - name: Check that the tag names this version
        if: github.ref_type == 'tag'
        run: test "$GITHUB_REF_NAME" = "v$(node -p 'require("./bindings/node/package.json").version')"
      - run: cargo install --locked --debug cargo-dist@0.34.0
      - run: .ci/release common
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: target/release-files

  smoke:
    name: Install on ${{ matrix.runner }}
    needs: common
    strategy:
      fail-fast: false
      matrix:
        include:
          - { target: x86_64-unknown-linux-gnu, runner: ubuntu-22.04 }
          - { target: aarch64-unknown-linux-gnu, runner: ubuntu-22.04-arm }
          - { target: x86_64-apple-darwin, runner: macos-15-intel }
          - { target: aarch64-apple-darwin, runner: macos-15 }
          - { target: x86_64-pc-windows-msvc, runner: windows-2025 }
          - { target: aarch64-pc-windows-msvc, runner: windows-11-arm }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: actions/download-artifact@v4
        with:
          name: release
          path: files
      - run: .ci/smoke files archive wheel npm
        env:
          TARGET: ${{ matrix.target }}

  github:
    name: Publish on GitHub
    if: github.event_name == 'push'
    needs: smoke
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: release
      - run: gh release create "$GITHUB_REF_NAME" ./* --repo "$GITHUB_REPOSITORY" --verify-tag --notes "See $REPOSITORY/blob/$GITHUB_REF_NAME/CHANGELOG.md"
        env:
          GH_TOKEN: ${{ github.token }}

  # Both registries must first know this workflow as a trusted publisher. CONTRIBUTING.md has the steps.
  registries:
    name: Publish on PyPI and npm
    if: vars.PUBLISH_TO_REGISTRIES == 'true'
    needs: github
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: release
      - run: mkdir wheels && mv ./*.whl wheels
      - uses: pypa/gh-action-pypi-publish@release/v1
        with:
          packages-dir: wheels
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - name: Publish the platforms' packages before the one that depends on them
        run: for package in ./tersely-[a-z]*.tgz ./tersely-[0-9]*.tgz; do npm publish "$package"; done
