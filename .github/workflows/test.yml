name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  # The suite relies on POSIX tools and Linux's folders.
  suite:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: actions/setup-node@v5
        with:
          node-version: "22"
      - run: scripts/check
      # Ubuntu's runners do not let Chromium start its sandbox.
      - run: scripts/test -m "not browser"

  # Install as a user does, and run the hooks and the server as Claude Code does.
  install:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15, macos-15-intel, windows-2025, windows-11-arm]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - if: runner.os != 'Windows'
        run: |
          ./install.sh --python python --no-wiring --dir "$RUNNER_TEMP/program"
          python scripts/smoke.py "$RUNNER_TEMP/program/env/bin/python"
      - if: runner.os == 'Windows'
        shell: powershell
        run: |
          .\install.ps1 -Python python -NoWiring -Dir "$env:RUNNER_TEMP\program"
          if (-not $?) { exit 1 }
          python scripts\smoke.py "$env:RUNNER_TEMP\program\env\Scripts\python.exe"
      - name: The plugin's launcher, with Git's mingw64 folder and without Git
        if: runner.os == 'Windows'
        shell: pwsh
        run: |
          $env:MEMORY_RLM_PYTHON = (Get-Command python).Source
          $paths = @{ git = "$env:ProgramFiles\Git\mingw64\bin"; none = '' }
          foreach ($name in $paths.Keys) {
            $env:PATH = "$env:SystemRoot\System32;$($paths[$name])"
            $env:CLAUDE_PLUGIN_DATA = "$env:RUNNER_TEMP\memory-rlm-$name"
            .\plugin\bin\memory-rlm.cmd plugin-news
            if ($LASTEXITCODE -or -not (Get-Content "$env:CLAUDE_PLUGIN_DATA\python")) { exit 1 }
          }
