# Sourced by the scripts beside it, which set $root.

venv="$root/.venv"

# On some Arm virtual machines, uv aborts in its first request unless TLS leaves the processor's extensions alone.
export OPENSSL_armcap=0

fail() {
    echo "$*" >&2
    exit 1
}

make_venv() {
    for python in python3 python3.14 python3.13 python3.12 python3.11; do
        if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            "$python" -m venv --clear "$venv" && return
            rm -rf "$venv"
            fail "Python cannot make a virtual environment. On Debian or Ubuntu, install python3-venv."
        fi
    done
    fail "schedtui needs Python 3.11 or later."
}

# install_project NAME ARGUMENT...: installs into .venv, unless NAME was installed from this very pyproject.toml.
install_project() (
    receipt="$venv/$1.installed"
    shift
    cd "$root"
    "$venv/bin/python" -c '' 2>/dev/null || make_venv
    cmp -s pyproject.toml "$receipt" && return
    echo "Installing into $venv" >&2
    if command -v uv >/dev/null; then
        uv pip install --quiet --python "$venv/bin/python" --compile-bytecode "$@"
    else
        "$venv/bin/python" -m ensurepip >/dev/null
        "$venv/bin/python" -m pip install --quiet 'pip>=25.1' # The first with --group.
        "$venv/bin/python" -m pip install --quiet "$@"
    fi
    "$venv/bin/python" -m compileall -q schedtui engine
    cp pyproject.toml "$receipt"
)

all_extras() {
    sed -n '/^\[project.optional-dependencies]/,/^\[/s/^\([a-z-]*\) = .*/\1/p' "$root/pyproject.toml" | paste -sd, -
}
