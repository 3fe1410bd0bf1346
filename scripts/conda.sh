# shellcheck shell=bash
# Sourced by the scripts that fetch packages from conda-forge.

# The functions that Stave calls are the same in this header as in later releases of DuckDB.
export DUCKDB_HEADER=libduckdb-devel=0.10.3

# conda_prefix FOLDER PACKAGE...: installs the packages in the folder, unless it has just those.
conda_prefix() {
    local folder=$1 conda
    shift
    [[ $(cat "$folder/versions" 2>/dev/null) != "$*" ]] || return 0
    if ! conda=$(command -v micromamba || command -v mamba || command -v conda); then
        echo "$0 needs micromamba, mamba or conda, to install $*." >&2
        return 1
    fi
    rm -rf "$folder"
    "$conda" create --quiet --yes --override-channels --channel conda-forge --prefix "$folder" "$@"
    echo "$*" >"$folder/versions"
}
