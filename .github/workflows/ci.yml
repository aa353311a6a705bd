---
name: CI

"on":
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  make:
    strategy:
      fail-fast: false
      matrix:
        target: ${{ fromJSON(contains(fromJSON('["push", "pull_request"]'), github.event_name) && '["test"]' || '["test", "soak"]') }}
    runs-on: ubuntu-latest
    timeout-minutes: 180
    env:
      SLIPWAY_PROVIDER_DATA: ${{ github.workspace }}/../provider-data
      PYTEST_ARGS: -rs
      PYTHON: python3  # from setup-python, so that .ci/run does not install another
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          # The last is the default. The newest ansible-core needs the first.
          python-version: |
            3.13
            3.11
      # .ci/run installs kube-apiserver and etcd with it.
      - uses: mamba-org/setup-micromamba@v2
      - name: Download DigitalOcean's API description and Scaleway's recordings
        run: make provider-data
      - name: Run make ${{ matrix.target }}
        run: .ci/run ${{ matrix.target }}

  # GitHub's own runners cannot run this job: they have Ubuntu and only cgroup v2. To turn it on, register a runner that
  # docs/dev/testing.md describes, and set the repository variable BOOT_RUNNER to its label.
  # It runs as root on your machine, so it never runs for a pull request.
  boot:
    if: vars.BOOT_RUNNER != '' && github.event_name != 'pull_request'
    runs-on: ${{ vars.BOOT_RUNNER }}
    timeout-minutes: 180
    env:
      SLIPWAY_PROVIDER_DATA: ${{ github.workspace }}/../provider-data
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - name: Download DigitalOcean's API description and Scaleway's recordings
        run: .ci/run provider-data
      - name: Run make test-boot
        run: .ci/run test-boot
      - name: Run make soak BOOT=1
        if: github.event_name != 'push'
        run: .ci/run soak BOOT=1
