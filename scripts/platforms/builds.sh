#!/usr/bin/env bash
# Build and test with one set-up.
#   builds.sh newest|oldest|plain-c|wide|no-compiler [PYTHON]
source "$(dirname "$0")/common.sh"
check=${1:-} python=${2:-python3}

case $check in
newest) # clang with OpenMP, the newest of each package, and AVX-512 emulated on AVX2
    needs clang "clang libomp-dev"
    start "$check"
    environment "$python" newest
    CC="$HERE/cc.sh emulated-avx512 clang" install_minigrad
    minigrad info --json | expect_info kernels=cython openmp=true simd=avx512
    run_tests
    ;;
oldest) # gcc without OpenMP, and the oldest of each package that pyproject.toml allows
    start "$check"
    environment "$python" oldest
    MINIGRAD_BUILD='' MINIGRAD_BUILD_SIMD=baseline CC="$HERE/cc.sh no-openmp gcc" install_minigrad
    minigrad info --json | expect_info kernels=cython openmp=false threads=1
    expect_said_once "without OpenMP"
    OMP_NUM_THREADS=1 run_tests
    ;;
plain-c) # clang without OpenMP, and the form of simd.h that compilers without vector types get
    needs clang clang
    start "$check"
    environment "$python"
    MINIGRAD_BUILD='' MINIGRAD_BUILD_SIMD=baseline CC="$HERE/cc.sh no-openmp clang" \
        CFLAGS=-DMINIGRAD_PLAIN_C install_minigrad
    minigrad info --json | expect_info kernels=cython openmp=false
    expect_said_once "without OpenMP"
    OMP_NUM_THREADS=1 run_tests
    ;;
wide) # gcc, with vectors and register tiles as large as AVX-512's
    start "$check"
    environment "$python"
    MINIGRAD_BUILD_SIMD=baseline CC=gcc CFLAGS="-DVECTOR_BYTES=64 -Wno-psabi" install_minigrad
    minigrad info --json | expect_info kernels=cython openmp=true
    run_tests
    ;;
no-compiler)
    start "$check"
    environment "$python"
    ! CC=no-such-compiler install_minigrad 2>/dev/null || fail "MINIGRAD_BUILD=strict let it pass"
    MINIGRAD_BUILD='' CC=no-such-compiler install_minigrad
    minigrad info --json | expect_info kernels=python simd=null
    expect_said_once "were not compiled"
    MINIGRAD_KERNELS=python TESTS="tests/robustness/test_settings.py tests/optim" run_tests
    ;;
*) fail "usage: $0 newest|oldest|plain-c|wide|no-compiler [PYTHON]" ;;
esac
