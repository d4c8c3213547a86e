# A performance gate for your own project: include this in .gitlab-ci.yml, and set these there
# under `variables`. A job's own variables would override yours, so the defaults are in its script.
#   PERF_BUILD      the command that builds a checkout
#   PERF_RUN        the command that runs it
#   PERF_RUNS       the most runs a side; fewer are taken once the verdict is settled
#   PERF_RULES      a rules file, which is used if it exists
#   PERF_KPMPI_URL  the git URL of kpmpi; not needed if the image has kpreport
#   PERF_PACKAGES   what is installed before kpmpi is built
# A merge request and its base are built and run in turns on one runner, so that the runner's speed
# cancels. Each push to the default branch adds a run to a dashboard on GitLab Pages.
.performance:
  image: debian:12
  variables:
    GIT_DEPTH: "0"
    GIT_SUBMODULE_STRATEGY: recursive
  before_script:
    - |
      : "${PERF_BUILD:=cmake -S . -B build -DCMAKE_BUILD_TYPE=Release && cmake --build build -j 2}"
      : "${PERF_RUN:=mpirun --allow-run-as-root --oversubscribe -np 2 build/app}"
      : "${PERF_RUNS:=15}" "${PERF_RULES:=perf-rules.json}"
      : "${PERF_PACKAGES:=build-essential cmake git zlib1g-dev libcjson-dev libiberty-dev libopenmpi-dev}"
      scratch=$(mktemp -d)
      export PERF_RUN scratch
      if ! command -v kpreport; then
        read -ra packages <<<"$PERF_PACKAGES"
        apt-get update
        apt-get install -y "${packages[@]}"
        git clone --depth 1 "${PERF_KPMPI_URL:?set it to the git URL of kpmpi}" "$scratch/kpmpi"
        cmake -S "$scratch/kpmpi" -B "$scratch/kpmpi/build"
        cmake --build "$scratch/kpmpi/build" -j 2
        PATH=$scratch/kpmpi/build/bin:$PATH
      fi
      rules=()
      if [ -f "$PERF_RULES" ]; then rules=(--rules "$PERF_RULES"); fi

performance:
  extends: .performance
  stage: test
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    # The first variable is set only in a merged results pipeline, whose base is the target's head.
    - |
      git worktree add --detach "$scratch/base" "${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}"
      git -C "$scratch/base" submodule update --init --recursive
      (cd "$scratch/base" && bash -ec "$PERF_BUILD")
      bash -ec "$PERF_BUILD"
    - |
      kpreport bench --keep kpmpi-perf --max-runs "$PERF_RUNS" "${rules[@]}" \
        --base 'cd "$scratch/base" && bash -ec "$PERF_RUN"' --new 'bash -ec "$PERF_RUN"'
  artifacts:
    when: always
    paths: [kpmpi-perf]
    reports:
      junit: kpmpi-perf/junit.xml

# The reports live in the runner's cache; give the runners a shared one, or history starts anew.
pages:
  extends: .performance
  stage: deploy
  resource_group: perf-history
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  cache:
    key: perf-history
    paths: [perf-reports]
  script:
    - bash -ec "$PERF_BUILD"
    - KPMPI_OUTPUT=$PWD/kpmpi-perf KPMPI_META=commit=$CI_COMMIT_SHA kpreport run -- bash -ec "$PERF_RUN"
    - mkdir -p perf-reports public
    - kpreport json kpmpi-perf | gzip -n >"perf-reports/$CI_COMMIT_SHA.json.gz"
    - kpreport history perf-reports "${rules[@]}" --format html -o public/index.html
  artifacts:
    paths: [public]
