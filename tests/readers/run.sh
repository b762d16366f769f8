#!/usr/bin/env bash
# Loads each export with its real reader. Installs the readers under target/readers, with pip and npm.
#
#   tests/readers/run.sh [PROFILE...]    the fixture by default
set -euo pipefail
root=$(realpath "$(dirname "$0")/../..")
tools=$root/target/readers

if ! python3 -c 'import ensurepip' 2> /dev/null || ! command -v npm > /dev/null; then
    echo "Installing Debian packages that the readers need: python3-venv npm"
    as_root=(env)
    ((EUID == 0)) || as_root=(sudo)
    "${as_root[@]}" apt-get update
    "${as_root[@]}" DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends python3-venv npm
fi
python3 -m venv "$tools"
"$tools/bin/pip" install --quiet --disable-pip-version-check -r "$root/tests/readers/requirements.txt"
npm install --silent --ignore-scripts --prefix "$tools" speedscope@1.25.0
cargo build --quiet --manifest-path "$root/Cargo.toml" -p omptop

"$tools/bin/ruff" check --quiet --no-cache --line-length 120 "$root/tests/readers"
"$tools/bin/python" "$root/tests/readers/check.py" "$root/target/debug/omptop" \
    "$tools/node_modules/speedscope/dist/release/file-format-schema.json" \
    "${@:-$root/tests/fixtures/format-1.omptop}"
