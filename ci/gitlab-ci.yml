# A performance gate for your own project: include this in .gitlab-ci.yml and set the variables.
# A merge request and its base are built and run in turn on one runner, so that the runner's speed
# cancels. Each push to the default branch adds a run to a dashboard on GitLab Pages.
.performance:
  image: debian:12
  variables:
    PERF_PACKAGES: build-essential cmake git zlib1g-dev libcjson-dev libopenmpi-dev
    PERF_KPMPI_URL: "" # a git URL; not needed if the image has kpreport
    PERF_BUILD: cmake -S . -B build -DCMAKE_BUILD_TYPE=Release && cmake --build build -j 2
    PERF_RUN: mpirun --allow-run-as-root -np 2 build/app
    PERF_RUNS: "5" # a side; take three or more
    PERF_RULES: perf-rules.json # used if it exists
    GIT_DEPTH: "0"
  before_script:
    - |
      scratch=$(mktemp -d)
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
      git clone --shared --no-checkout . "$scratch/base"
      git -C "$scratch/base" checkout --detach "${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}"
      (cd "$scratch/base" && bash -ec "$PERF_BUILD")
      bash -ec "$PERF_BUILD"
    - |
      out=$PWD/perf
      for _ in $(seq "$PERF_RUNS"); do
        (cd "$scratch/base" && KPMPI_OUTPUT=$out/base kpreport run -- bash -ec "$PERF_RUN")
        KPMPI_OUTPUT=$out/new kpreport run -- bash -ec "$PERF_RUN"
      done
    - kpreport compare perf/base perf/new "${rules[@]}" --format junit -o perf/junit.xml || [ $? -eq 1 ]
    - kpreport compare perf/base perf/new "${rules[@]}"
  artifacts:
    when: always
    paths: [perf]
    reports:
      junit: perf/junit.xml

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
    - KPMPI_OUTPUT=$PWD/perf KPMPI_META=commit=$CI_COMMIT_SHA kpreport run -- bash -ec "$PERF_RUN"
    - mkdir -p perf-reports public
    - kpreport json perf | gzip -n >"perf-reports/$CI_COMMIT_SHA.json.gz"
    - kpreport history perf-reports "${rules[@]}" --format html -o public/index.html
  artifacts:
    paths: [public]
