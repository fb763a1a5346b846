# Format and lints for all Python, and types for all but the tests.
source .ci/lib.sh
need_python numpy ruff==0.17.8 mypy==2.5.0
ruff format --no-cache --check
ruff check --no-cache
git ls-files -z '*.py' '*.pyi' ':!python/tests' | xargs -0 mypy --cache-dir "$TOOLS/mypy"
cargo clippy --locked --no-default-features --features python --lib -- -D warnings
# Dead code is an error only beside the command.
cargo clippy --locked --features python --lib -- -D warnings
