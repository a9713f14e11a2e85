#!/usr/bin/env bash
# Builds the action's own source into $BINARY.
set -euo pipefail

if ! command -v cargo > /dev/null; then
  echo "::error title=vetdiff::this runner has no cargo to build vetdiff with; install Rust," \
    "use a released version of the action, or set the 'binary' input"
  exit 2
fi

# cargo obeys the .cargo folder and the toolchain file of wherever it starts, and in the checkout
# those belong to the code under review.
cd "$GITHUB_ACTION_PATH"
target=$RUNNER_TEMP/vetdiff/target
cargo build --release --locked --bin vetdiff --target-dir "$target"
cp "$target/release/$(basename "$BINARY")" "$BINARY"
