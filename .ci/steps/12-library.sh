# The library without its features, its documentation, and the oldest Rust that it supports.
source .ci/lib.sh
cargo clippy --locked --lib --no-default-features -- -D warnings
RUSTDOCFLAGS='-D warnings' cargo doc --locked --workspace --no-deps

oldest=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
need_conda "rust-$oldest" "rust=$oldest"
PATH=$TOOLS/rust-$oldest/bin:$PATH cargo check --locked --workspace --target-dir "$TOOLS/target-$oldest"
