# The fixtures are what their script writes, and the original project's pass too.
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

python3 scripts/make_fixtures.py "$scratch"
for name in dtw normalizer; do
  diff -r --exclude='attempt*.raw' "testdata/$name" "$scratch/$name"
done

original=../shared/data/original-fixtures
if [ ! -d "$original" ]; then
  echo "SKIPPED: $original is absent"
  exit
fi
cp -r --no-preserve=mode "$original" "$scratch/original"
target/debug/sdtw check "$scratch/original"

# The first cell becomes 0.1, which the original project would have let through.
sed -i '2s/^0\.0 /0.1 /' "$scratch/original/0/output_dtw.raw"
if target/debug/sdtw check "$scratch/original" >"$scratch/report"; then
  echo "a fixture with a wrong cell passed"
  exit 1
fi
grep 'has 0.1 at row 0, column 0' "$scratch/report"
