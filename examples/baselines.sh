#!/bin/sh
# Train the published recipes and ours on the same simulated cases for the same processor time, and score all four
# on other parts. The tables end up in FOLDER/NAME/evaluation.html.
set -eu
mkdir -p "${1:?usage: baselines.sh FOLDER}"
cd "$1"
shm simulate training --seed 1 --cases 1400
shm simulate test --seed 2 --cases 560

compare() {
    name=$1
    shift
    [ -f "$name.safetensors" ] || shm train training --minutes 2.5 --epochs 100 --out "$name.safetensors" "$@"
    shm evaluate test --weights "$name.safetensors" --cases 280 --metric classification --out "$name"
}
compare published --graph nearest --loss weighted
compare published-noise-free --graph nearest --loss weighted --no-noise
compare random-forest --model random-forest
compare ours
shm evaluate test --weights ours.safetensors --cases 40 --metric classification --verify --out ours-verified
