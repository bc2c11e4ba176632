#!/usr/bin/env bash
# Cross-compile the kernels for 64-bit Arm, and test them under qemu on Debian's arm64 Python.
#   aarch64.sh [PYTHON]        It needs Debian 12 or newer, but not root, and changes no system file.
source "$(dirname "$0")/common.sh"
needs aarch64-linux-gnu-gcc gcc-aarch64-linux-gnu
needs qemu-aarch64 qemu-user

start aarch64
environment "${1:-python3}"
system=$WORK/system site=$WORK/site

if [[ ! -d $system ]]; then
    mkdir -p "$WORK"/apt/{lists,archives}/partial
    touch "$WORK/apt/status"
    apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
        -o Dir::State="$WORK/apt" -o Dir::State::status="$WORK/apt/status" -o Dir::Cache="$WORK/apt")
    "${apt[@]}" update
    "${apt[@]}" install --download-only --no-install-recommends python3 libpython3-dev libgomp1 libstdc++6
    for package in "$WORK"/apt/archives/*.deb; do dpkg-deb -x "$package" "$system.part"; done
    [[ -e $system.part/lib ]] || ln -s usr/lib "$system.part/lib"
    mv "$system.part" "$system"
fi
arm_python=(qemu-aarch64 -L "$system" "$system/usr/bin/python3")
version=$("${arm_python[@]}" -c 'import sysconfig; print(sysconfig.get_python_version())')

pip install --quiet --no-compile --upgrade --target "$site" --only-binary :all: \
    --python-version "$version" --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 \
    numpy pytest hypothesis

# This machine's Python drives the build, but the Arm headers come first in the search.
headers="-I$system/usr/include/python$version -I$site/numpy/_core/include -idirafter $system/usr/include"
CC=aarch64-linux-gnu-gcc LDSHARED="aarch64-linux-gnu-gcc -shared" CFLAGS="$headers -DNDEBUG" \
    SETUPTOOLS_EXT_SUFFIX=.so \
    pip install --quiet --no-compile --no-build-isolation --no-deps --upgrade --target "$site" .

export PYTHONPATH=$site OMP_NUM_THREADS=2
"${arm_python[@]}" -m minigrad info --json | expect_info kernels=cython simd=baseline openmp=true
"${arm_python[@]}" -m pytest -q tests/kernels/test_against_twins.py tests/robustness/test_same_bits.py
