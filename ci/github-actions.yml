# A performance gate for your own project: copy this to .github/workflows/performance.yml and set
# the values under `env`. A pull request and its base are built and run in turns on one runner, so
# that the runner's speed cancels. Each push to main adds a run to a dashboard on the branch
# perf-history, which GitHub Pages can serve.
name: performance

on:
  pull_request:
  push:
    branches: [main]

env:
  PERF_PACKAGES: cmake zlib1g-dev libcjson-dev libiberty-dev libopenmpi-dev
  PERF_KPMPI_URL: ${{ vars.KPMPI_URL }} # a git URL; not needed if the runner has kpreport
  PERF_BUILD: cmake -S . -B build -DCMAKE_BUILD_TYPE=Release && cmake --build build -j 2
  # A runner's two virtual processors can be one core, and Open MPI counts cores.
  PERF_RUN: mpirun --oversubscribe -np 2 build/app
  PERF_RUNS: "15" # the most runs a side; fewer are taken once the verdict is settled
  PERF_RULES: perf-rules.json # used if it exists

defaults:
  run:
    shell: bash

jobs:
  gate:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
    steps:
      # This checks out the pull request merged into its base, which is then the first parent.
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2
          submodules: recursive
      - &install
        name: Install kpmpi
        run: |
          if command -v kpreport; then exit; fi
          read -ra packages <<<"$PERF_PACKAGES"
          sudo apt-get update
          sudo apt-get install -y "${packages[@]}"
          git clone --depth 1 "${PERF_KPMPI_URL:?set the repository variable KPMPI_URL}" "$RUNNER_TEMP/kpmpi"
          cmake -S "$RUNNER_TEMP/kpmpi" -B "$RUNNER_TEMP/kpmpi/build"
          cmake --build "$RUNNER_TEMP/kpmpi/build" -j 2
          echo "$RUNNER_TEMP/kpmpi/build/bin" >>"$GITHUB_PATH"
      - name: Build both sides
        run: |
          git worktree add --detach "$RUNNER_TEMP/base" HEAD^1
          git -C "$RUNNER_TEMP/base" submodule update --init --recursive
          (cd "$RUNNER_TEMP/base" && bash -ec "$PERF_BUILD")
          bash -ec "$PERF_BUILD"
      - name: Run them in turns and compare
        run: |
          bench=(kpreport bench --keep kpmpi-perf --max-runs "$PERF_RUNS")
          if [ -f "$PERF_RULES" ]; then bench+=(--rules "$PERF_RULES"); fi
          status=0
          "${bench[@]}" --base 'cd "$RUNNER_TEMP/base" && bash -ec "$PERF_RUN"' \
            --new 'bash -ec "$PERF_RUN"' || status=$?
          if [ -f kpmpi-perf/verdict.md ]; then cat kpmpi-perf/verdict.md >>"$GITHUB_STEP_SUMMARY"; fi
          exit "$status"
      - name: Comment on the pull request
        # The token of a pull request from a fork may not write; the job's summary has the same text.
        if: ${{ !cancelled() && hashFiles('kpmpi-perf/verdict.md') != '' }}
        continue-on-error: true
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: gh pr comment "$NUMBER" --body-file kpmpi-perf/verdict.md --edit-last --create-if-none
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: profiles
          path: kpmpi-perf

  history:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    concurrency: perf-history
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: recursive
      - *install
      - name: Build and run
        run: |
          bash -ec "$PERF_BUILD"
          KPMPI_OUTPUT=$PWD/kpmpi-perf KPMPI_META=commit=$GITHUB_SHA kpreport run -- bash -ec "$PERF_RUN"
      - name: Publish the dashboard
        run: |
          site=$RUNNER_TEMP/site
          if git fetch --depth 1 origin perf-history; then
            git worktree add --detach "$site" FETCH_HEAD
          else
            git worktree add --detach "$site"
            git -C "$site" switch --orphan perf-history
          fi
          mkdir -p "$site/reports"
          kpreport json kpmpi-perf | gzip -n >"$site/reports/$GITHUB_SHA.json.gz"
          history=(kpreport history "$site/reports")
          if [ -f "$PERF_RULES" ]; then history+=(--rules "$PERF_RULES"); fi
          "${history[@]}" --format html -o "$site/index.html"
          git -C "$site" add .
          git -C "$site" -c user.name=kpmpi -c user.email=kpmpi@localhost commit -m "Profile $GITHUB_SHA"
          git -C "$site" push origin HEAD:refs/heads/perf-history
