#!/usr/bin/env bash
# A C compiler with a difference, for use as CC="cc.sh MODE COMPILER".
mode=$1
shift
case $mode in
no-openmp) # as Apple's clang is
    [[ " $* " != *" -fopenmp "* ]] || exit 1
    exec "$@"
    ;;
sanitized) # These go last, to outrank the build's own -O2 and -g0.
    exec "$@" -O1 -g1 -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
    ;;
emulated-avx512)
    # clang turns AVX-512's intrinsics into LLVM's portable operations, which it can then compile
    # for AVX2. That runs the very source of the AVX-512 build on a processor that lacks it.
    set -euo pipefail
    if [[ " $* " != *" -mavx512f "* ]]; then
        exec "$@" '-D__builtin_cpu_supports(feature)=__builtin_cpu_supports("avx2")'
    fi
    [[ " $* " =~ \ -o\ ([^ ]+) ]] && object=${BASH_REMATCH[1]}
    "$@" # the real thing has to compile too
    # Only two operations have no portable form: narrowing doubles, and the empty `asm` statement.
    "$@" -S -emit-llvm -Xclang -disable-llvm-passes -o - | sed -E \
        -e 's/ "target-features"="[^"]*"//' \
        -e 's/call (<8 x float>) @llvm.x86.avx512.mask.cvtpd2ps.512\(([^,]*),.*/fptrunc \2 to \1/' \
        -e 's/call <[^>]*> asm "", "=v,0[^"]*"\(([^)]*)\).*/freeze \1/' |
        "$1" -x ir -c - -O1 -fPIC -mavx2 -mfma -ffp-contract=fast -o "$object"
    exit
    ;;
esac
exit 2
