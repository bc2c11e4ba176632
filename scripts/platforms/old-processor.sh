#!/usr/bin/env bash
# Run the wheel that `install.sh wheel` built, on an emulated x86-64 processor without AVX.
#   old-processor.sh [PYTHON]        the same Python as built the wheel
source "$(dirname "$0")/common.sh"
needs qemu-x86_64 qemu-user
wheels=("$PLATFORMS"/dist/*.whl)
[[ -e ${wheels[0]} ]] || fail "there is no wheel yet. Run $HERE/install.sh wheel"

start old-processor
environment "${1:-python3}"
pip install --quiet --no-compile --no-deps --force-reinstall "${wheels[0]}"
rm -rf minigrad # so that the wheel's is the one imported

# Nehalem, of 2008, has SSE4.2, which NumPy's own wheels need. qemu traps any AVX instruction.
old_python=(qemu-x86_64 -cpu Nehalem "$WORK/venv/bin/python")
"${old_python[@]}" -m minigrad info --json | expect_info kernels=cython simd=baseline
for simd in avx2 avx512; do
    refusal=$(MINIGRAD_SIMD=$simd "${old_python[@]}" -c "import minigrad" 2>&1) && fail "$simd ran"
    grep "MINIGRAD_SIMD=$simd cannot run here" <<<"$refusal"
done
"${old_python[@]}" -m pytest -q tests/robustness/test_same_bits.py
