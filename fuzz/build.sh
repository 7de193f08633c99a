#!/bin/sh
# Builds the targets on the stable toolchain, with the flags of `cargo fuzz build -s none`. Arguments go to cargo.
set -eu
cd "$(dirname "$0")"
flags="--cfg fuzzing -Cpasses=sancov-module"
for option in level=4 inline-8bit-counters pc-table trace-compares; do
    flags="$flags -Cllvm-args=-sanitizer-coverage-$option"
done
# Naming the target keeps the flags away from build scripts and macros.
RUSTFLAGS=$flags exec cargo build --release --target "$(rustc --print host-tuple)" "$@"
