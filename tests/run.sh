#!/usr/bin/env bash
# Runs all tests, after installing the Debian packages that they need.
#
#   tests/run.sh              starts no daemon
#   tests/run.sh --cluster    also tests on Slurm and ssh, in namespaces; needs root
set -euo pipefail
cd "$(dirname "$0")/.."

packages=(
    build-essential gfortran clang-19 clang-tools-19 libomp-19-dev libclang-rt-19-dev
    openmpi-bin libopenmpi-dev mpich libmpich-dev python3-mpi4py
    cmake pkg-config libtrilinos-kokkos-dev python3-pip
)
cluster_packages=(slurmctld slurmd slurm-client munge openssh-server openssh-client iproute2)

case "$*" in
    '') cluster=false ;;
    --cluster) cluster=true packages+=("${cluster_packages[@]}") ;;
    *) echo "usage: $0 [--cluster]" >&2 && exit 2 ;;
esac

as_root=(env)
((EUID == 0)) || as_root=(sudo)

install_missing() {
    local package missing=()
    if ! command -v apt-get > /dev/null; then
        echo "This is not Debian. The tests need what these packages hold: ${packages[*]}"
        return
    fi
    for package in "${packages[@]}"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2> /dev/null) == installed ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    echo "Installing Debian packages that the tests need: ${missing[*]}"
    "${as_root[@]}" apt-get update
    "${as_root[@]}" DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends "${missing[@]}"
}

install_missing
cargo test --workspace --locked --no-fail-fast
if $cluster; then
    runner="['${as_root[0]}', '$PWD/tests/cluster/with-hosts.sh']"
    cargo test --workspace --locked --test end_to_end --config "target.'cfg(unix)'.runner=$runner" \
        -- --ignored --test-threads=1 cluster::
fi
