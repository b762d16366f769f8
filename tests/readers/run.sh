#!/usr/bin/env bash
# Loads each export with its real reader. Installs the readers under target/readers, with pip and npm.
#
#   tests/readers/run.sh [PROFILE...]    the fixture by default
set -euo pipefail
root=$(realpath "$(dirname "$0")/../..")
tools=$root/target/readers

"$root/tests/install.sh" python3-venv
command -v npm > /dev/null || "$root/tests/install.sh" npm
python3 -m venv "$tools"
"$tools/bin/pip" install --quiet --disable-pip-version-check -r "$root/tests/readers/requirements.txt"
npm install --silent --ignore-scripts --prefix "$tools" speedscope@1.25.0
cargo build --quiet --manifest-path "$root/Cargo.toml" -p omptop

"$tools/bin/python" "$root/tests/readers/check.py" "$root/target/debug/omptop" \
    "$tools/node_modules/speedscope/dist/release/file-format-schema.json" \
    "${@:-$root/tests/fixtures/format-1.omptop}"
