# shellcheck shell=bash
# Sourced by the other scripts: moves to the repository's root and installs what is missing.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

# pg_query compiles PostgreSQL's parser and binds it with libclang.
# shellcheck disable=SC2034 # The sourcing scripts use it.
build_packages=(build-essential libclang-dev)

die() {
    printf '%s\n' "$@" >&2
    exit 1
}

# Installs those of the named Debian packages that are missing.
require_packages() {
    local missing=() package
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian or Ubuntu. Assuming that you have the equivalents of: $*" >&2
        return
    fi
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0

    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
    if ((EUID != 0)); then
        # Without a terminal, sudo must not wait for a password.
        if [[ -t 0 ]]; then apt=(sudo "${apt[@]}"); else apt=(sudo -n "${apt[@]}"); fi
    fi
    echo "Installing ${missing[*]}" >&2
    { "${apt[@]}" update && "${apt[@]}" install -y --no-install-recommends "${missing[@]}"; } >&2 ||
        die "Could not install them. As root, run:" "  apt-get update && apt-get install ${missing[*]}"
}

# Checks for Cargo, and adds the named Cargo subcommands (fmt, clippy) if they are missing.
require_rust() {
    command -v cargo >/dev/null || die "Rust is not installed. Get it from https://rustup.rs"
    local tool
    for tool in "$@"; do
        cargo "$tool" --help &>/dev/null || rustup component add "${tool/#fmt/rustfmt}" ||
            die "\`cargo $tool\` is missing. Install it the way you installed Rust."
    done
}
