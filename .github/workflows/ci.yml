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
      # The providers' API description and recordings are not in this repository. With CI set, their absence would fail.
      CI: ""
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          # The last is the default. The newest ansible-core needs the first.
          python-version: |
            3.13
            3.11
      - uses: mamba-org/setup-micromamba@v2
      - name: Install kube-apiserver and etcd
        run: micromamba create -q -y -p ~/.cache/slipway/kubernetes --override-channels -c conda-forge kubernetes-server etcd
      - name: Run make ${{ matrix.target }}
        run: make ${{ matrix.target }} PYTEST_ARGS=-rs
