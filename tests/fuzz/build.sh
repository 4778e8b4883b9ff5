#!/bin/bash
# Builds the fuzzer and its seeds in FOLDER. Needs the project's environment, and Clang with libFuzzer.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
folder=${1:?usage: build.sh FOLDER}
cmake -S "$here" -B "$folder" -G Ninja -DCMAKE_CXX_COMPILER="${CLANGXX:-clang++-22}"
cmake --build "$folder"
"$folder/write_seeds" "$folder/seeds"
cp "$here/run.sh" "$here/words.dict" "$folder"
