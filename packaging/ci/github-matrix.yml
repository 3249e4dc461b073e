# Copy to .github/workflows/. Replace OWNER/holdproof@COMMIT with where you keep holdproof.
name: Sandbox in shards
on: [push, pull_request]

permissions:
  contents: read

jobs:
  shard:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      # Install the sandbox under test here.
      - uses: OWNER/holdproof@COMMIT
        with:
          target: sandbox.json
          shard: ${{ matrix.shard }}/${{ strategy.job-total }}
      - uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.shard }}
          path: holdproof-report/report.json

  # Runs after a failed shard too: a skipped job would count as a passed check.
  merge:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          path: shards
      - uses: OWNER/holdproof@COMMIT
        with:
          merge: shards  # baseline, accept and fail-on go here
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: holdproof-report
          path: holdproof-report
