# Installs the last commit in four ways, and runs the main job from outside the checkout.
# All four use the dev profile and the checkout's target folder, so that they share what is built.
source .ci/lib.sh
need_python maturin numpy pytest mypy==2.5.0
checkout=$PWD
commit=$(git rev-parse HEAD)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export CARGO_TARGET_DIR=$checkout/target
git clone -q "$checkout" "$scratch/clone"
cp testdata/search/{query,reference}.txt "$scratch"
cd "$scratch" || exit

# Where the best of the three dips lies in the sample.
span="1128 1205"

run_command() {
  "$1" analyse-throughput 3 --dir batch
  [ "$("$1" search query.txt reference.txt | awk 'NR == 2 { print $3, $4 }')" = "$span" ]
}

run_module() {
  [ "$("$1" -c 'import numpy, sdtw
found = sdtw.search(numpy.loadtxt("query.txt"), numpy.loadtxt("reference.txt"))
print(*found.start, *found.end)')" = "$span" ]
}

echo "--- cargo install --git"
cargo install -q --debug --locked --root from-git --git "file://$scratch/clone" --rev "$commit" sdtw
from-git/bin/sdtw prepare --dir batch --queries 16 --reference-length 20000
run_command from-git/bin/sdtw

echo "--- cargo package"
(cd clone && cargo package -q --workspace --locked --no-verify --target-dir "$scratch/packaged")
for crate in packaged/package/*.crate; do tar xzf "$crate"; done
# A registry would supply sdtw-hip-sys; here its packaged form stands in.
bindings=(--config "patch.crates-io.sdtw-hip-sys.path='$(echo "$scratch"/sdtw-hip-sys-*)'")
(cd sdtw-[0-9]* && cargo "${bindings[@]}" update -q --workspace)
cargo install -q "${bindings[@]}" --debug --locked --root from-crate --path sdtw-[0-9]*
run_command from-crate/bin/sdtw

echo "--- wheel"
(cd clone && maturin build -q --profile dev --locked --out "$scratch/wheels")
pip install -q --disable-pip-version-check --no-deps --target from-wheel wheels/*.whl
(
  export PYTHONPATH=$scratch/from-wheel SDTW=$scratch/from-git/bin/sdtw
  run_module python
  pytest -q -rs -p no:cacheprovider clone/python/tests
  python -m mypy.stubtest sdtw._native
)

echo "--- pip install git+file://"
python -m venv from-pip
MATURIN_PEP517_ARGS="--profile dev --locked" \
  from-pip/bin/pip install -q --disable-pip-version-check "git+file://$scratch/clone@$commit"
run_module from-pip/bin/python
