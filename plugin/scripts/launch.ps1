# bin/memory-rlm and locate.sh, for Windows without Git Bash.
#
# Each line in hooks.json serves both shells. It begins with a comment that a carriage return ends
# for PowerShell, which runs this script and exits, but that lasts until the line feed for sh.
$mode = "$($args[0])"
$root = Split-Path -Parent $PSScriptRoot
$data = $env:CLAUDE_PLUGIN_DATA
# The client's shell tool does not name this plugin's data folder, and may name another's.
if ($data -notmatch '[/\\]memory-rlm-') {
    $claude = if ($env:CLAUDE_CONFIG_DIR) { $env:CLAUDE_CONFIG_DIR } else { "$HOME/.claude" }
    $data = "$claude/plugins/data/memory-rlm-memory-rlm"
}

# PowerShell's own way of running a program would change the quotes and the encoding.
function New-Start($Program, $Arguments) {
    $quoted = $Arguments | ForEach-Object { '"' + ($_ -replace '(\\*)"', '$1$1\"' -replace '(\\+)$', '$1$1') + '"' }
    $start = [Diagnostics.ProcessStartInfo]::new($Program, $quoted -join ' ')
    $start.UseShellExecute = $false
    $start
}

# What a Python prints, or nothing if it fails. It cannot take the hook's input.
function Get-Output($Program, $Arguments) {
    $start = New-Start $Program (@('-I', '-S') + $Arguments)
    $start.RedirectStandardInput = $start.RedirectStandardOutput = $start.RedirectStandardError = $true
    $start.StandardOutputEncoding = [Text.Encoding]::UTF8
    try { $process = [Diagnostics.Process]::Start($start) } catch { return }
    $process.StandardInput.Close()
    $null = $process.StandardError.ReadToEndAsync()
    $output = $process.StandardOutput.ReadToEnd()
    $process.WaitForExit()
    if ($process.ExitCode -eq 0) { $output }
}

function Find-Python($Remembered) {
    $probe = "import os, sqlite3, sys; assert sys.version_info >= (3, 11); " +
    "sqlite3.connect(':memory:').execute('CREATE VIRTUAL TABLE t USING fts5(a)'); " +
    "sys.stdout.buffer.write(os.path.realpath(sys._base_executable).replace(os.sep, '/').encode())"
    $names = $Remembered, 'python3', 'python', 'py', 'python3.13', 'python3.12', 'python3.11', 'python3.14'
    if ($env:MEMORY_RLM_PYTHON) { $names = $env:MEMORY_RLM_PYTHON }
    foreach ($name in $names) {
        $found = if ($name) { Get-Output $name '-c', $probe }
        if ($found) { return $found }
    }
}

# Hooks tell the person once and succeed; a command fails.
function Stop-Launch($Topic, $Message) {
    if ($mode -eq 'hook') { exit 0 }
    if ($mode -notlike 'plugin-*') {
        [Console]::Error.WriteLine("memory-rlm: $Message")
        exit 1
    }
    if (-not [IO.File]::Exists("$HOME/.memory-rlm-disabled") -and -not [IO.Directory]::Exists("$data/told-$Topic")) {
        $null = [IO.Directory]::CreateDirectory("$data/told-$Topic")
        [Console]::Out.WriteLine("{`"systemMessage`": `"memory-rlm: $Message`"}")
    }
    exit 0
}

$searched = [IO.File]::Exists("$data/python")
$python = if ($searched) { [IO.File]::ReadAllText("$data/python").Trim() }
# After a search in vain, only a session's start or a command searches again.
$inVain = $searched -and -not $python -and $mode -in 'hook', 'plugin-news'
if ($mode -eq 'plugin-prepare' -or -not ($inVain -or [IO.File]::Exists($python))) {
    $remembered, $python = $python, (Find-Python $python)
    $null = [IO.Directory]::CreateDirectory($data)
    if (-not $searched -or "$python" -ne "$remembered") {
        [IO.File]::WriteAllText("$data/python.$PID", "$python`n")
        Move-Item -LiteralPath "$data/python.$PID" "$data/python" -Force -ErrorAction Ignore
    }
}
if (-not $python) {
    Stop-Launch python ('nothing is remembered until Python 3.11 or later is installed. Get it from ' +
        'python.org, or correct MEMORY_RLM_PYTHON if you set it. Then start a new session.')
}

$package = "$root/package"
if (-not [IO.Directory]::Exists("$package/src")) { $package = "$root/.." }
if (-not [IO.Directory]::Exists("$package/src/memory_rlm")) { $package = "$root/package-copy" }
if (-not [IO.Directory]::Exists($package)) {
    $null = Get-Output $python "$root/scripts/copy_package.py", $root, $data
}
if (-not [IO.Directory]::Exists($package)) {
    Stop-Launch package ('the plugin was installed without its code, and its marketplace is gone. ' +
        'Add the marketplace again and reinstall the plugin.')
}

$env:MEMORY_RLM_PLUGIN_ROOT, $env:MEMORY_RLM_PLUGIN_DATA = $root, $data
$code = 'import sys;sys.path.append(sys.argv.pop(1));from memory_rlm.setup.plugin import main;main()'
$process = [Diagnostics.Process]::Start((New-Start $python (@('-I', '-S', '-c', $code, "$package/src") + $args)))
$process.WaitForExit()
exit $process.ExitCode
