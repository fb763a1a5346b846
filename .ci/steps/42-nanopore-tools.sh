# `map` beside Oxford Nanopore's POD5 writer and squigualiser, and the plug-in inside readfish.
source .ci/lib.sh
# They get an environment of their own: squigualiser installs a package named `src`.
TOOLS=$TOOLS/nanopore need_python maturin pod5==0.3.49 pyslow5 squigualiser==0.7.0 readfish==2024.3.0
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
maturin build -q --profile dev --locked --out "$scratch"
pip install -q --disable-pip-version-check --no-deps --target "$scratch/module" "$scratch"/*.whl

dna=(testdata/nanopore) rna=()
if [ -d ../shared/data/nanopore ]; then
  dna+=(../shared/data/nanopore/r9_dna_sarscov2) rna+=(../shared/data/nanopore/rna002_sequin20)
else
  echo "SKIPPED: no real reads in ../shared/data/nanopore, so only the simulated ones are used"
fi
python scripts/check_nanopore_tools.py target/debug/sdtw "${dna[@]}" "${rna[@]}"
PYTHONPATH=$scratch/module python scripts/check_readfish.py "${dna[@]}"
