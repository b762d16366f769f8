#!/usr/bin/env bash
# Installs those of the named Debian packages that are missing, and says so.
set -euo pipefail

if ! command -v apt-get > /dev/null; then
    echo "This is not Debian. The tests need what these packages hold: $*"
    exit
fi

missing=()
for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2> /dev/null) == installed ]] || missing+=("$package")
done
((${#missing[@]})) || exit 0

as_root=(env)
((EUID == 0)) || as_root=(sudo)
echo "Installing Debian packages that the tests need: ${missing[*]}"
"${as_root[@]}" apt-get update
"${as_root[@]}" DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends "${missing[@]}"
