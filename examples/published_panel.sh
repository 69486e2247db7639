#!/bin/sh
# Train the published recipe (Nishioka et al., 2025) on its 1,386 damaged panels and the sound one, without noise, on
# five folds. Then score it, and the shipped model, on its held-out fold. The tables end up in FOLDER/NAME/evaluation.html.
# Each fold gets MINUTES of processor time: 3 by default, or as much in all as the shipped model had.
set -eu
mkdir -p "${1:?usage: published_panel.sh FOLDER [MINUTES]}"
cd "$1"
# glibc then keeps the large tensors' memory between steps, which makes this network about twice as quick.
export MALLOC_MMAP_MAX_=0 MALLOC_TRIM_THRESHOLD_=4000000000
shm simulate cases --sensor ir --parts published-panel --cases 1386
[ -f published.safetensors ] || shm train cases --model gat-published --graph stress-sum --no-noise \
    --folds 5 --minutes "${2:-3}" --epochs 1000 --batch 1 --out published.safetensors
shm evaluate cases --weights published.safetensors --no-noise --metric tdps --out published
shm evaluate cases --model gat --beside published.safetensors --no-noise --metric tdps --out ours
