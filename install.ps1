<#
.SYNOPSIS
Install, upgrade or remove memory-rlm for this user. install.sh takes the same steps.
.DESCRIPTION
Installs memory-rlm in an environment of its own, then runs `memory-rlm install` with any further
arguments. Run it again to upgrade.
.EXAMPLE
.\install.ps1 -Source .\memory_rlm-1.0-py3-none-any.whl -NoEmbeddings --project
#>
[CmdletBinding(PositionalBinding = $false)]
param(
    # A clone (default: this script's), a wheel or a git URL.
    [string]$Source,
    # The branch or tag to take from a git URL.
    [string]$Ref,
    # The Python to use, 3.11 or later.
    [string]$Python,
    # Use venv and pip even if uv is present.
    [switch]$NoUv,
    # Ignore constraints.txt.
    [switch]$NoPins,
    # Leave out local embeddings.
    [switch]$NoEmbeddings,
    # Add pynvim, with which the agent reaches Neovim.
    [switch]$Neovim,
    # Do not run `memory-rlm install` or `memory-rlm uninstall`.
    [switch]$NoWiring,
    # Where the program goes.
    [string]$Dir,
    # Where the commands go.
    [string]$BinDir,
    # Run `memory-rlm uninstall` and remove the program; memories are kept.
    [switch]$Uninstall,
    # Passed on to `memory-rlm install` or `memory-rlm uninstall`.
    [Parameter(ValueFromRemainingArguments = $true)][string[]]$Further = @()
)

$ErrorActionPreference = 'Stop'
$Mark = 'Written by the memory-rlm installer'
$OnWindows = $env:OS -eq 'Windows_NT'
$Commands = @{ 'memory-rlm' = 'memory_rlm'; 'memory-rlm-mcp' = 'memory_rlm serve' }

function Get-Absolute($Path) {
    $ExecutionContext.SessionState.Path.GetUnresolvedProviderPathFromPSPath($Path).TrimEnd('/', '\')
}

function Get-PythonIn($Folder) {
    if ($OnWindows) { Join-Path $Folder 'Scripts\python.exe' } else { Join-Path $Folder 'bin/python' }
}

function Find-Program($Name) {
    Get-Command $Name -CommandType Application -ErrorAction Ignore |
        Select-Object -First 1 -ExpandProperty Source
}

function Test-Holds($File, $Text) {
    [IO.File]::Exists($File) -and [IO.File]::ReadAllText($File).Contains($Text)
}

function Test-Clone($Folder) {
    $Folder -and (Test-Holds (Join-Path $Folder 'pyproject.toml') 'name = "memory-rlm"')
}

function Remove-Folder($Folder) {
    if (Test-Path -LiteralPath $Folder) { Remove-Item -LiteralPath $Folder -Recurse -Force }
}

function Remove-Leftovers {
    Remove-Folder $Previous
    Get-ChildItem -LiteralPath $Dir -Filter 'memory-rlm-build.*' |
        ForEach-Object { Remove-Folder $_.FullName }
}

function Remove-IfEmpty($Folder) {
    if (-not (Get-ChildItem -LiteralPath $Folder -Force)) { Remove-Item -LiteralPath $Folder }
}

# Whether a program succeeded. Its output is kept, to be shown on failure.
function Invoke-Quietly($Program, [string[]]$Arguments) {
    # Under 'Stop', Windows PowerShell takes any line on standard error for a failure.
    $ErrorActionPreference = 'Continue'
    try { $script:Output = @(& $Program @Arguments 2>&1 | ForEach-Object { "$_" }) }
    catch { $script:Output = @("$_"); return $false }
    $LASTEXITCODE -eq 0
}

function Stop-Install($Reason) {
    $script:Output | Select-Object -Last 20 | ForEach-Object { [Console]::Error.WriteLine($_) }
    if (Test-Path -LiteralPath $Installed) { throw "$Reason The earlier install is unchanged." }
    throw "$Reason Nothing was installed."
}

function Find-Python {
    $probe = '-I', '-c', 'import sys; sys.exit(sys.version_info < (3, 11))'
    if ($Python) {
        if (Invoke-Quietly $Python $probe) { return $Python }
        throw "$Python is not Python 3.11 or later."
    }
    # The earlier install's comes first, since wired clients hold paths that name its version.
    $earlier = Get-PythonIn $Installed
    if (Invoke-Quietly $earlier $probe) { return $earlier }
    foreach ($name in 'python3', 'python', 'py', 'python3.14', 'python3.13', 'python3.12', 'python3.11') {
        $found = Find-Program $name
        if (-not $found -or -not (Invoke-Quietly $found $probe)) { continue }
        # uv finds by itself what the launcher would start.
        if ($name -ne 'py' -or -not $Uv) { return $found }
    }
    if ($Uv) { return '>=3.11' }
    throw ('found no Python 3.11 or later. Install one, or install uv, which fetches its own, ' +
        'or name one with -Python.')
}

# Returns the folder of a clone, or copies the wheel; and copies the pins if there are any.
function Get-Source {
    $tree = $null
    if ($Source -match '://|^[^/\\]+@[^/\\]+:') {
        if (-not (Find-Program git)) { throw 'installing from a git URL needs git.' }
        $tree = Join-Path $Work 'clone'
        $clone = @('clone', '--quiet', '--depth', '1')
        if ($Ref) { $clone += '--branch', $Ref }
        $clone += '--', ($Source -replace '^git\+'), $tree
        if (-not (Invoke-Quietly git $clone)) { Stop-Install 'could not clone the repository.' }
    }
    elseif ($Ref) { throw '-Ref goes with a git URL.' }
    elseif (Test-Path -LiteralPath $Source -PathType Container) { $tree = Get-Absolute $Source }
    elseif (Test-Path -LiteralPath $Source) {
        if ($Source -notlike '*.whl') { throw "$Source is not a wheel." }
        $file = Get-Item -LiteralPath $Source
        $null = $file.CopyTo((Join-Path $Work $file.Name))
        $pins = Join-Path $file.DirectoryName 'constraints.txt'
        if (-not [IO.File]::Exists($pins) -and (Test-Clone $PSScriptRoot)) {
            $pins = Join-Path $PSScriptRoot 'constraints.txt'
        }
    }
    else { throw "$Source is not a folder, a wheel or a git URL." }
    if ($tree) {
        if (-not (Test-Clone $tree)) { throw "$Source is not a clone of memory-rlm." }
        $pins = Join-Path $tree 'constraints.txt'
    }
    $copy = Join-Path $Work 'constraints.txt'
    if (-not $NoPins -and [IO.File]::Exists($pins)) { [IO.File]::Copy($pins, $copy) }
    else {
        Write-Host 'Without constraints.txt, the newest dependencies that fit are taken.'
        [IO.File]::WriteAllText($copy, '')
    }
    $tree
}

# Returns what went wrong, if anything.
function New-Environment($Base) {
    if ($Uv) {
        if (Invoke-Quietly $Uv @('venv', '--no-project', '--python', $Base, $New)) { return }
        return 'uv could not make an environment with Python 3.11 or later.'
    }
    if (Invoke-Quietly $Base @('-I', '-m', 'venv', $New)) { return }
    "$Base could not make an environment. It needs the venv module " +
    '(on Debian and Ubuntu, the package python3-venv), or uv.'
}

function New-Wheel($Tree) {
    if ($Uv) { Invoke-Quietly $Uv @('build', '--wheel', '--python', $NewPython, '--out-dir', $Work, $Tree) }
    else { Invoke-Quietly $NewPython @('-I', '-m', 'pip', 'wheel', '--no-deps', '--wheel-dir', $Work, $Tree) }
}

# Run in the work folder with relative names, because uv splits some paths at spaces.
function Add-Packages([string[]]$Wanted) {
    $Wanted += '--constraint', 'constraints.txt'
    Push-Location -LiteralPath $Work
    try {
        if ($Uv) { Invoke-Quietly $Uv (@('pip', 'install', '--python', $NewPython) + $Wanted) }
        else { Invoke-Quietly $NewPython (@('-I', '-m', 'pip', 'install', '--no-compile') + $Wanted) }
    }
    finally { Pop-Location }
}

function Get-Wheel { (Get-ChildItem -LiteralPath $Work -Filter '*.whl').Name }

# Returns what went wrong, if anything.
function Build-Environment($Base, $Tree) {
    Write-Host "Installing memory-rlm with $(if ($Uv) { 'uv' } else { 'pip' })..."
    $failure = New-Environment $Base
    if ($failure) { return $failure }
    if ($Tree -and -not (New-Wheel $Tree)) { return 'could not build the package.' }
    if (-not (Add-Packages @("./$(Get-Wheel)"))) { 'could not install the package and its dependencies.' }
}

function Add-Embeddings($Wheel) {
    Write-Host 'Adding local embeddings...'
    $probe = '-I', '-c', 'import fastembed'
    if ((Add-Packages @('--only-binary', ':all:', "./$Wheel[semantic]")) -and
        (Invoke-Quietly $NewPython $probe)) { return }
    $failure = $script:Output
    if (Invoke-Quietly (Get-PythonIn $Installed) $probe) {
        $script:Output = $failure
        Stop-Install 'could not add local embeddings. Try again, or give them up with -NoEmbeddings.'
    }
    # One that is present but cannot load would be tried at every search.
    @(Get-ChildItem -LiteralPath $New -Directory -Recurse -Depth 3 -Filter 'fastembed*') |
        ForEach-Object { Remove-Folder $_.FullName }
    Write-Host 'Local embeddings could not be installed (not every platform has wheels for them).'
    Write-Host 'Carrying on without: search goes by keyword.'
}

function Move-Aside {
    Remove-Folder $Previous
    try { [IO.Directory]::Move($Installed, $Previous) }
    catch { throw "$Installed is in use and was left as it is. Close Claude Code and other clients, then try again." }
}

function Write-Launcher($Target, $Text) {
    if ((Test-Path -LiteralPath $Target) -and -not (Test-Holds $Target $Mark)) {
        $backup = "$Target.$(Get-Date -Format yyyyMMddHHmmss).bak"
        [IO.File]::Move($Target, $backup)
        Write-Host "Moved the existing $Target to $backup"
    }
    [IO.File]::WriteAllText($Target, $Text)
}

# The environment is moved after it is built, which breaks the commands that pip wrote into it.
function Write-Command($Name, $Module) {
    $program = Get-PythonIn $Installed
    $target = Join-Path $BinDir $Name
    if ($OnWindows) {
        # cmd reads a file in the console's code page, so the user's name is kept out of it.
        $forCmd = $program.Replace('%', '%%').Replace($env:LOCALAPPDATA, '%LOCALAPPDATA%')
        Write-Launcher "$target.cmd" "@rem $Mark`r`n@`"$forCmd`" -I -m $Module %*`r`n"
        $program = $program.Replace('\', '/')
    }
    # On Windows this one serves Git Bash.
    $quoted = $program.Replace("'", "'\''")
    Write-Launcher $target "#!/bin/sh`n# $Mark`nexec '$quoted' -I -m $Module `"`$@`"`n"
    if (-not $OnWindows) { chmod +x $target }
}

function Show-PathAdvice {
    $folders = $env:PATH.Split([IO.Path]::PathSeparator) | ForEach-Object { $_.TrimEnd('/', '\') }
    $found = Find-Program memory-rlm
    if ($folders -notcontains $BinDir) {
        Write-Host "$BinDir is not on your PATH. The hooks work without it; add it to type the command."
    }
    elseif (-not (Test-Holds $found $Mark)) {
        Write-Host "Another memory-rlm comes first on your PATH: $found"
    }
}

function Install-Program {
    if (-not $Source) {
        if (-not (Test-Clone $PSScriptRoot)) {
            throw 'this script is not in a clone; name a clone, a wheel or a git URL with -Source.'
        }
        $Source = $PSScriptRoot
    }
    $Uv = if (-not $NoUv) { Find-Program uv }
    $base = Find-Python
    $Work = Join-Path $Dir "memory-rlm-build.$PID"
    $New = Join-Path $Work 'env'
    $NewPython = Get-PythonIn $New
    $Work, $BinDir | ForEach-Object { $null = [IO.Directory]::CreateDirectory($_) }
    try {
        $tree = Get-Source
        $failure = Build-Environment $base $tree
        $said = $script:Output
        # uv reads none of pip's settings, such as a mirror or a certificate.
        if ($failure -and $Uv -and (Invoke-Quietly $base @('-I', '-c', 'import ensurepip'))) {
            $said | Select-Object -Last 5 | ForEach-Object { [Console]::Error.WriteLine($_) }
            Write-Host 'uv failed, so pip is tried.'
            $Uv = $null
            Remove-Folder $New
            $failure = Build-Environment $base $tree
        }
        else { $script:Output = $said }
        if ($failure) { Stop-Install $failure }
        $wheel = Get-Wheel
        if ($Neovim -and -not (Add-Packages @("./$wheel[neovim]"))) { Stop-Install 'could not add pynvim.' }
        if (-not $NoEmbeddings) { Add-Embeddings $wheel }
        # This also compiles what the first hook and the server will load.
        $probe = '-I', '-c', 'import memory_rlm.interfaces.cli.main as m, memory_rlm.server.main; dict(m.cli.commands)'
        if (-not (Invoke-Quietly $NewPython $probe)) { Stop-Install 'the new version does not start.' }

        # The path stays the same from version to version, so whatever is wired to it keeps working.
        [IO.File]::WriteAllText((Join-Path $New 'installer.txt'), $Mark)
        if (Test-Path -LiteralPath $Installed) { Move-Aside }
        [IO.Directory]::Move($New, $Installed)
        Remove-Leftovers
    }
    finally {
        if ((Test-Path -LiteralPath $Previous) -and -not (Test-Path -LiteralPath $Installed)) {
            [IO.Directory]::Move($Previous, $Installed)
        }
        Remove-Folder $Work
        Remove-IfEmpty $Dir
    }
    foreach ($name in $Commands.Keys) { Write-Command $name $Commands[$name] }
    $program = Get-PythonIn $Installed
    Write-Host "Installed $(& $program -I -m memory_rlm --version) in $Dir"
    Show-PathAdvice
    if ($NoWiring) { return }
    & $program -I -m memory_rlm install @Further
    if ($LASTEXITCODE) {
        throw 'the program is installed but not wired. Fix the above and run: memory-rlm install'
    }
}

function Uninstall-Program {
    if (-not (Test-Path -LiteralPath $Installed)) {
        Write-Host "memory-rlm is not installed in $Dir; nothing to remove."
        return
    }
    if (-not $NoWiring) {
        & (Get-PythonIn $Installed) -I -m memory_rlm uninstall @Further
        if ($LASTEXITCODE) { throw 'could not unwire it, so nothing was removed. -NoWiring skips that step.' }
    }
    Move-Aside
    foreach ($name in $Commands.Keys) {
        foreach ($file in (Join-Path $BinDir $name), (Join-Path $BinDir "$name.cmd")) {
            if (Test-Holds $file $Mark) { Remove-Item -LiteralPath $file }
        }
    }
    Remove-Leftovers
    Remove-IfEmpty $Dir
    Write-Host "Removed memory-rlm from $Dir. Memories and settings are kept."
}

try {
    if ($Further -and $Further[0] -notlike '--*') {
        throw "unknown argument $($Further[0]). Name a clone, a wheel or a git URL with -Source."
    }
    # These would spare the wiring while the program was installed or removed all the same.
    foreach ($option in $Further) {
        if ($option -in '--dry-run', '--help', '-h') {
            throw "$option cannot be passed on; give it to memory-rlm itself."
        }
    }
    if (-not $Dir) {
        $Dir = if ($OnWindows) { "$env:LOCALAPPDATA\Programs\memory-rlm" } else { "$HOME/.local/lib/memory-rlm" }
    }
    if (-not $BinDir) { $BinDir = Join-Path (Join-Path $HOME '.local') 'bin' }
    $Dir, $BinDir = (Get-Absolute $Dir), (Get-Absolute $BinDir)
    $Installed, $Previous = (Join-Path $Dir 'env'), (Join-Path $Dir 'previous')
    foreach ($folder in $Installed, $Previous) {
        if ((Test-Path -LiteralPath $folder) -and -not (Test-Holds (Join-Path $folder 'installer.txt') $Mark)) {
            throw "$folder was not made by this script; move it, or choose another -Dir."
        }
    }
    if ($Uninstall) { Uninstall-Program } else { Install-Program }
}
catch {
    [Console]::Error.WriteLine("install.ps1: $($_.Exception.Message)")
    exit 1
}
