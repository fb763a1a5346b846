# The README's first command, from a folder with no batch.
dir=$(mktemp -d)
trap 'rm -rf "$dir"' EXIT
target/debug/sdtw analyse-throughput 1 --dir "$dir"
