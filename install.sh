#!/bin/sh
# Install, upgrade or remove memory-rlm for this user. install.ps1 takes the same steps.
set -eu
unset CDPATH PYTHONHOME PYTHONPATH

usage() {
    cat <<'END'
Usage: install.sh [OPTIONS] [SOURCE] [-- ARGUMENTS]

Install memory-rlm in an environment of its own, then run `memory-rlm install ARGUMENTS`.
Run it again to upgrade. SOURCE is a clone (default: this script's), a wheel or a git URL.

  --ref NAME        The branch or tag to take from a git URL
  --python PATH     The Python to use, 3.11 or later
  --no-uv           Use venv and pip even if uv is present
  --no-pins         Ignore constraints.txt
  --no-embeddings   Leave out local embeddings
  --neovim          Add pynvim, with which the agent reaches Neovim
  --no-wiring       Do not run `memory-rlm install` or `memory-rlm uninstall`
  --dir FOLDER      Where the program goes (default: ~/.local/lib/memory-rlm)
  --bin-dir FOLDER  Where the commands go (default: ~/.local/bin)
  --uninstall       Run `memory-rlm uninstall ARGUMENTS` and remove the program; memories are kept
END
}

MARK='Written by the memory-rlm installer'

say() { printf '%s\n' "$*"; }
fail() {
    printf 'install.sh: %s\n' "$*" >&2
    exit 1
}
have() { command -v "$1" >/dev/null 2>&1; }
is_ours() { [ -f "$1" ] && grep -q "$MARK" "$1"; }
absolute() {
    case $1 in
    /*) say "${1%/}" ;;
    *) say "$PWD/${1%/}" ;;
    esac
}
is_clone() { grep -qs '^name = "memory-rlm"' "$1/pyproject.toml"; }
is_suitable() { "$1" -I -c 'import sys; sys.exit(sys.version_info < (3, 11))' >/dev/null 2>&1; }

# Output is shown only on failure. Standard input may be this very script, so it is kept away.
quietly() { "$@" </dev/null >"$work/log" 2>&1; }
give_up() {
    tail -n 20 "$work/log" >&2
    if [ -d "$env" ]; then fail "$* The earlier install is unchanged."; fi
    fail "$* Nothing was installed."
}

clean_up() {
    if [ ! -e "$env" ] && [ -d "$dir/previous" ]; then mv "$dir/previous" "$env"; fi
    rm -rf "$work"
    rmdir "$dir" 2>/dev/null || true
}

choose_python() {
    if [ -n "$python" ]; then
        is_suitable "$python" || fail "$python is not Python 3.11 or later."
        return
    fi
    # The earlier install's comes first, since wired clients hold paths that name its version.
    for python in "$env/bin/python" python3 python python3.14 python3.13 python3.12 python3.11; do
        if is_suitable "$python"; then
            python=$(command -v "$python")
            return
        fi
    done
    [ -n "$uv" ] || fail "found no Python 3.11 or later. Install one, or install uv, which" \
        "fetches its own, or name one with --python."
    python='>=3.11'
}

# Sets `tree` for a clone, or copies the wheel; and copies the pins if there are any.
fetch_source() {
    tree=
    if [ -d "$source" ]; then
        tree=$(absolute "$source")
    elif [ -f "$source" ]; then
        case $source in
        *.whl) cp -- "$source" "$work/" ;;
        *) fail "$source is not a wheel." ;;
        esac
        pins=$(dirname -- "$source")/constraints.txt
        if [ ! -f "$pins" ] && is_clone "$here"; then pins=$here/constraints.txt; fi
    else
        case $source in
        *://* | *@*:*) have git || fail "installing from a git URL needs git." ;;
        *) fail "$source is not a folder, a wheel or a git URL." ;;
        esac
        tree=$work/clone
        quietly git clone --quiet --depth 1 ${ref:+--branch "$ref"} -- "${source#git+}" "$tree" ||
            give_up "could not clone the repository."
    fi
    if [ -n "$tree" ]; then
        is_clone "$tree" || fail "$source is not a clone of memory-rlm."
        pins=$tree/constraints.txt
    fi
    if [ -n "$pinned" ] && [ -f "$pins" ]; then
        cp -- "$pins" "$work/constraints.txt"
    else
        say "Without constraints.txt, the newest dependencies that fit are taken."
        : >"$work/constraints.txt"
    fi
}

make_environment() {
    if [ -n "$uv" ]; then
        failure="uv could not make an environment with Python 3.11 or later."
        quietly uv venv --no-project --python "$python" "$new"
    else
        failure="$python could not make an environment. It needs the venv module"
        failure="$failure (on Debian and Ubuntu, the package python3-venv), or uv."
        quietly "$python" -I -m venv "$new"
    fi
}

build_wheel() {
    if [ -n "$uv" ]; then
        quietly uv build --wheel --python "$new/bin/python" --out-dir "$work" "$tree"
    else
        quietly "$new/bin/python" -I -m pip wheel --no-deps --wheel-dir "$work" "$tree"
    fi
}

# Run in the work folder with relative names, because uv splits some paths at spaces.
add_packages() (
    cd "$work"
    if [ -n "$uv" ]; then
        quietly uv pip install --python "$new/bin/python" --constraint constraints.txt "$@"
    else
        quietly "$new/bin/python" -I -m pip install --no-compile --constraint constraints.txt "$@"
    fi
)

# Sets `wheel`, and `failure` to what to say if it fails.
build_environment() {
    say "Installing memory-rlm with ${uv:-pip}..."
    make_environment || return
    failure="could not build the package."
    [ -z "$tree" ] || build_wheel || return
    wheel=$(basename "$work"/*.whl)
    failure="could not install the package and its dependencies."
    add_packages "./$wheel"
}

# uv reads none of pip's settings, such as a mirror or a certificate.
retry_with_pip() {
    [ -n "$uv" ] && "$python" -I -c 'import ensurepip' >/dev/null 2>&1 || return
    tail -n 5 "$work/log" >&2
    say "uv failed, so pip is tried."
    uv=
    rm -rf "$new"
    build_environment
}

add_embeddings() {
    say "Adding local embeddings..."
    if add_packages --only-binary :all: "./${wheel}[semantic]" &&
        quietly "$new/bin/python" -I -c 'import fastembed'; then
        return
    fi
    if "$env/bin/python" -I -c 'import fastembed' >/dev/null 2>&1; then
        give_up "could not add local embeddings. Try again, or give them up with --no-embeddings."
    fi
    # One that is present but cannot load would be tried at every search.
    rm -rf "$new"/lib/*/site-packages/fastembed*
    say "Local embeddings could not be installed (not every platform has wheels for them)."
    say "Carrying on without: search goes by keyword."
}

# The environment is moved after it is built, which breaks the commands that pip wrote into it.
write_command() {
    target=$bin_dir/$1
    if { [ -e "$target" ] || [ -L "$target" ]; } && ! is_ours "$target"; then
        backup=$target.$(date +%Y%m%d%H%M%S).bak
        mv "$target" "$backup"
        say "Moved the existing $target to $backup"
    fi
    quoted=$(say "$env/bin/python" | sed "s/'/'\\\\''/g")
    printf '#!/bin/sh\n# %s\nexec %s "$@"\n' "$MARK" "'$quoted' -I -m $2" >"$target.new"
    chmod +x "$target.new"
    mv -f "$target.new" "$target"
}

check_path() {
    found=$(command -v memory-rlm || true)
    case :$PATH: in
    *:"$bin_dir":* | *:"$bin_dir/":*)
        is_ours "$found" || say "Another memory-rlm comes first on your PATH: $found"
        ;;
    *)
        say "$bin_dir is not on your PATH. The hooks work without it; to type the command, add"
        say "this to your shell's profile:  export PATH=\"$bin_dir:\$PATH\""
        ;;
    esac
}

install_program() {
    if [ -z "$source" ]; then
        is_clone "$here" || fail "this script is not in a clone; name a clone, a wheel or a git URL."
        source=$here
    fi
    if [ -n "$ref" ] && [ -e "$source" ]; then fail "--ref goes with a git URL."; fi
    have uv || uv=
    choose_python
    { mkdir -p "$dir" "$bin_dir" && [ -w "$dir" ] && [ -w "$bin_dir" ]; } ||
        fail "cannot write to $dir and $bin_dir; choose others with --dir and --bin-dir."
    work=$(mktemp -d "$dir/memory-rlm-build.XXXXXX")
    new=$work/env
    trap clean_up EXIT
    trap 'exit 130' HUP INT TERM

    fetch_source
    build_environment || retry_with_pip || give_up "$failure"
    if [ -n "$neovim" ]; then add_packages "./${wheel}[neovim]" || give_up "could not add pynvim."; fi
    if [ -n "$embeddings" ]; then add_embeddings; fi
    # This also compiles what the first hook and the server will load.
    quietly "$new/bin/python" -I -c 'import memory_rlm.interfaces.cli.main as m, memory_rlm.server.main; dict(m.cli.commands)' ||
        give_up "the new version does not start."

    # The path stays the same from version to version, so whatever is wired to it keeps working.
    say "$MARK" >"$new/installer.txt"
    if [ -d "$env" ]; then
        rm -rf "$dir/previous"
        mv "$env" "$dir/previous"
    fi
    mv "$new" "$env"
    rm -rf "$dir/previous" "$dir"/memory-rlm-build.*
    write_command memory-rlm memory_rlm
    write_command memory-rlm-mcp 'memory_rlm serve'
    say "Installed $("$bin_dir/memory-rlm" --version) in $dir"
    check_path
    if [ -n "$wiring" ]; then
        "$bin_dir/memory-rlm" install "$@" ||
            fail "the program is installed but not wired. Fix the above and run: memory-rlm install"
    fi
}

uninstall_program() {
    if [ ! -d "$env" ]; then
        say "memory-rlm is not installed in $dir; nothing to remove."
        return
    fi
    if [ -n "$wiring" ]; then
        "$env/bin/python" -I -m memory_rlm uninstall "$@" ||
            fail "could not unwire it, so nothing was removed. --no-wiring skips that step."
    fi
    for name in memory-rlm memory-rlm-mcp; do
        if is_ours "$bin_dir/$name"; then rm "$bin_dir/$name"; fi
    done
    rm -rf "$env" "$dir/previous" "$dir"/memory-rlm-build.*
    rmdir "$dir" 2>/dev/null || true
    say "Removed memory-rlm from $dir. Memories and settings are kept."
}

main() {
    source='' ref='' python='' uv=uv pinned=yes embeddings=yes neovim='' wiring=yes action=install_program
    dir=$HOME/.local/lib/memory-rlm
    bin_dir=$HOME/.local/bin
    here=$(absolute "$(dirname -- "$0")")
    while [ $# -gt 0 ]; do
        option=$1
        shift
        case $option in
        --ref | --python | --dir | --bin-dir)
            [ -n "${1:-}" ] || fail "$option needs a value."
            case $option in
            --ref) ref=$1 ;;
            --python) python=$1 ;;
            --dir) dir=$(absolute "$1") ;;
            --bin-dir) bin_dir=$(absolute "$1") ;;
            esac
            shift
            ;;
        --no-uv) uv= ;;
        --no-pins) pinned= ;;
        --no-embeddings) embeddings= ;;
        --neovim) neovim=yes ;;
        --no-wiring) wiring= ;;
        --uninstall) action=uninstall_program ;;
        -h | --help) usage && return ;;
        --) break ;;
        -*) fail "unknown option $option. Arguments for \`memory-rlm install\` go after --." ;;
        *)
            [ -z "$source" ] || fail "name one source, not $source and $option."
            source=$option
            ;;
        esac
    done
    # These would spare the wiring while the program was installed or removed all the same.
    for option in "$@"; do
        case $option in
        --dry-run | --help | -h) fail "$option cannot be passed on; give it to memory-rlm itself." ;;
        esac
    done
    env=$dir/env
    for folder in "$env" "$dir/previous"; do
        if [ -e "$folder" ] && ! is_ours "$folder/installer.txt"; then
            fail "$folder was not made by this script; move it, or choose another --dir."
        fi
    done
    "$action" "$@"
}

main "$@"
