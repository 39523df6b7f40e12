name: lanelint
description: Find races and divergent barriers in OpenCL, CUDA and HIP kernels, and report them to code scanning.
branding:
  icon: shuffle
  color: red

inputs:
  paths:
    description: Files and folders to check, parted by spaces and quoted as in a shell.
    default: .
  args:
    description: More flags for `lanelint check`, quoted as in a shell.
    default: ""
  upload:
    description: "Whether to hand the results to code scanning, which needs `security-events: write`, and in a private repository `actions: read` and `contents: read`."
    default: "true"
  category:
    description: Tells this analysis from others of the same commit.
    default: lanelint

outputs:
  sarif-file:
    description: The path of the SARIF report.
    value: ${{ steps.check.outputs.sarif-file }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.13"
        update-environment: false

    - name: Install lanelint
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        # Without -I, Python would import a venv.py or pip.py from the checkout. pip starts Pythons of its own.
        cd "$RUNNER_TEMP"
        unset PYTHONPATH PYTHONHOME
        "$PYTHON" -I -m venv "$RUNNER_TEMP/lanelint"
        "$RUNNER_TEMP/lanelint/bin/python" -I -m pip --disable-pip-version-check install --quiet \
          --constraint "$GITHUB_ACTION_PATH/constraints.txt" "$GITHUB_ACTION_PATH"

    - name: Check the kernels
      id: check
      shell: bash
      env:
        WORDS: ${{ inputs.args }} ${{ inputs.paths }}
      run: |
        # xargs honours quotes, but runs nothing that is in them.
        xargs printf '%s\0' <<<"$WORDS" >"$RUNNER_TEMP/lanelint-words"
        words=()
        while IFS= read -r -d '' word; do words+=("$word"); done <"$RUNNER_TEMP/lanelint-words"
        lanelint="$RUNNER_TEMP/lanelint/bin/lanelint" sarif="$RUNNER_TEMP/lanelint.sarif" status=0
        # A PYTHONPATH of the job's could name the checkout.
        unset PYTHONPATH PYTHONHOME
        export PYTHONSAFEPATH=1 LANELINT_CACHE_DIR="$RUNNER_TEMP/lanelint-cache"
        rm -f "$sarif"
        "$lanelint" check --output-format sarif --output-file "$sarif" "${words[@]}" || status=$?
        echo "status=$status" >>"$GITHUB_OUTPUT"
        if [ -f "$sarif" ]; then
          echo "sarif-file=$sarif" >>"$GITHUB_OUTPUT"
          # From the cache. Code scanning does not show skipped kernels, and annotations do.
          "$lanelint" check --output-format github "${words[@]}" 2>/dev/null || true
        fi

    - name: Hand the results to code scanning
      if: inputs.upload == 'true' && steps.check.outputs.sarif-file != ''
      uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: ${{ steps.check.outputs.sarif-file }}
        category: ${{ inputs.category }}

    - name: Fail if lanelint did
      shell: bash
      env:
        STATUS: ${{ steps.check.outputs.status }}
      run: exit "$STATUS"
