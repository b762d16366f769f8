#!/usr/bin/env bash
# Runs all tests, after installing the packages that they need.
#
#   tests/run.sh              starts no daemon
#   tests/run.sh --cluster    also tests on Slurm and ssh, in namespaces; needs root
set -euo pipefail
cd "$(dirname "$0")/.."

packages=(
    build-essential gfortran clang-19 clang-tools-19 libomp-19-dev libclang-rt-19-dev llvm-19-dev
    openmpi-bin libopenmpi-dev mpich libmpich-dev python3-mpi4py
    cmake pkg-config libtrilinos-kokkos-dev python3-pip
    valgrind strace binutils bsdutils mount procps util-linux musl-tools
    dwz lld-19 xz-utils
)
[[ $(uname -m) != x86_64 ]] || packages+=(gcc-multilib)
cluster_packages=(slurmctld slurmd slurm-client munge openssh-server openssh-client iproute2 hostname)

case "$*" in
    '') cluster=false fetch=() ;;
    --cluster) cluster=true fetch=(--mpi) packages+=("${cluster_packages[@]}") ;;
    *) echo "usage: $0 [--cluster]" >&2 && exit 2 ;;
esac

tests/install.sh "${packages[@]}"
skip=()
tests/fetch.sh "${fetch[@]}" || {
    [[ $? == 3 && ${CI-} != true ]] || exit 1
    echo "Skipping the tests that have 'fetched' in their names."
    skip=(--skip fetched)
}

cargo test --workspace --locked --no-fail-fast
cargo test --workspace --locked --test end_to_end -- --ignored --skip cluster:: "${skip[@]}" fetched
if $cluster; then
    as_root="env"
    ((EUID == 0)) || as_root=sudo
    runner="['$as_root', '$PWD/tests/cluster/with-hosts.sh']"
    cargo test --workspace --locked --test end_to_end --config "target.'cfg(unix)'.runner=$runner" \
        -- --ignored --test-threads=1 "${skip[@]}" cluster:: as_root
fi
