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
