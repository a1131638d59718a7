name: tracesift
description: Comments on an issue with a diagnosis of the training logs in it.
branding:
  icon: search
  color: gray-dark

inputs:
  min-confidence:
    description: Stay silent below this confidence (low, medium or high).
    default: medium
  labels:
    description: Labels for a diagnosed issue, separated by commas. {id} stands for the signature's id.
    default: ""
  signatures:
    description: The repository's own signature folder. Check the repository out first.
    default: ""
  token:
    description: A token that may write issues.
    default: ${{ github.token }}
  login:
    description: The account that the token posts as, such as my-app[bot]. Needed only for a GitHub App's token.
    default: ""

# No expression appears in a script: the runner would paste it in before the shell starts.
runs:
  using: composite
  steps:
    # It must update the environment: on self-hosted runners and in containers, its Python needs LD_LIBRARY_PATH.
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
    - name: Install tracesift
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -I -m venv "$RUNNER_TEMP/tracesift"
        "$RUNNER_TEMP/tracesift/bin/pip" install --quiet --disable-pip-version-check "${GITHUB_ACTION_PATH}[github]"
    - name: Diagnose the issue
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        TRACESIFT_MIN_CONFIDENCE: ${{ inputs.min-confidence }}
        TRACESIFT_LABELS: ${{ inputs.labels }}
        TRACESIFT_BOT_LOGIN: ${{ inputs.login }}
        SIGNATURES: ${{ inputs.signatures }}
      run: |
        "$RUNNER_TEMP/tracesift/bin/tracesift" bot ${SIGNATURES:+--signatures "$SIGNATURES"}
