@echo off
rem Windows starts the server without a shell; this hands over to Git Bash, or else to PowerShell.
setlocal
set "shell=%CLAUDE_CODE_GIT_BASH_PATH%"
rem git.exe lies in the cmd, bin or mingw64\bin of Git.
if not exist "%shell%" for %%G in (git.exe) do set "shell=%%~dp$PATH:G..\bin\bash.exe"
if not exist "%shell%" for %%G in (git.exe) do set "shell=%%~dp$PATH:G..\..\bin\bash.exe"
rem Without git.exe the path is relative, and could name a file of the project.
if "%shell:~0,2%"==".." goto powershell
if not exist "%shell%" goto powershell
"%shell%" "%~dp0memory-rlm" %*
exit /b %errorlevel%
:powershell
"%SystemRoot%\System32\WindowsPowerShell\v1.0\powershell.exe" -NoProfile -InputFormat None -ExecutionPolicy Bypass -File "%~dp0..\scripts\launch.ps1" %*
