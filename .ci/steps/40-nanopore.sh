# `map` on real reads, which are kept outside the repository.
if [ -d ../shared/data/nanopore ]; then
  python3 scripts/check_nanopore.py target/debug/sdtw ../shared/data
else
  echo "SKIPPED: no real reads in ../shared/data/nanopore"
fi
