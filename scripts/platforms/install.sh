#!/usr/bin/env bash
# Install as a user would, outside the checkout, and train. This checks the last commit.
#   install.sh wheel|git [PYTHON]
# "wheel" builds the sdist and, from that, a wheel, which old-processor.sh can then use.
source "$(dirname "$0")/common.sh"
check=${1:-} python=${2:-python3}
[[ $check == wheel || $check == git ]] || fail "usage: $0 wheel|git [PYTHON]"

echo "== $check"
outside=$(mktemp -d)
trap 'rm -rf "$outside"' EXIT
"$python" -m venv "$outside/venv"
PATH=$outside/venv/bin:$PATH
cd "$outside"

if [[ $check == wheel ]]; then
    git clone --quiet "$ROOT" clone
    pip install --quiet build
    rm -rf "$PLATFORMS/dist"
    python -m build --outdir "$PLATFORMS/dist" clone >build.log 2>&1 || fail "$(tail -40 build.log)"
    rm -rf clone
    pip install --quiet "$PLATFORMS"/dist/*.whl
else
    pip install --quiet "git+file://$ROOT"
fi

minigrad info --json | expect_info kernels=cython openmp=true
minigrad train --epochs 1 --out run
python -c '
import json
accuracy = json.load(open("run/metrics.json"))["test_accuracy"]
assert accuracy > 0.7, f"one epoch reached only {accuracy}"'
