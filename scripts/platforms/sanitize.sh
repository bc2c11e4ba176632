#!/usr/bin/env bash
# The kernel tests and the argument fuzz, under AddressSanitizer and UndefinedBehaviorSanitizer.
#   sanitize.sh [PYTHON]        FUZZ_SEED=7 and FUZZ_ROUNDS=100 choose other and more calls
source "$(dirname "$0")/common.sh"
needs gcc gcc

start sanitize
environment "${1:-python3}"
CC="$HERE/cc.sh sanitized gcc" install_minigrad

# Python itself is not instrumented, so the runtime has to be loaded ahead of it. The C++ library
# comes too, or the runtime fails at the first exception that NumPy throws.
LD_PRELOAD="$(gcc -print-file-name=libasan.so) $(gcc -print-file-name=libstdc++.so)"
export LD_PRELOAD UBSAN_OPTIONS=print_stacktrace=1:abort_on_error=1
# Python leaks at exit by design, and an absurd size has to come back as a MemoryError.
export ASAN_OPTIONS=detect_leaks=0:abort_on_error=1:malloc_context_size=2:quarantine_size_mb=64
ASAN_OPTIONS+=:allocator_may_return_null=1:max_allocation_size_mb=1024:hard_rss_limit_mb=4096
export FUZZ_ROUNDS=${FUZZ_ROUNDS:-10} OMP_NUM_THREADS=3
minigrad info --json | expect_info kernels=cython

# A report goes straight to the terminal, which --capture=sys leaves open.
echo "-- every array in a buffer of its exact size"
MINIGRAD_RECYCLE=0 TESTS=${TESTS:-tests/kernels tests/robustness/fuzz} run_tests --capture=sys
echo "-- on recycled buffers"
FUZZ_ROUNDS=1 TESTS="tests/robustness/fuzz tests/robustness/test_memory.py" \
    run_tests --capture=sys -k "not flat"
