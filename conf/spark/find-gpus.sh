#!/bin/sh
# Tells a Spark executor which GPUs it can see. tagmill sends it to YARN's containers, and its image has it.
set -e
numbers=$(nvidia-smi --query-gpu=index --format=csv,noheader)
printf '{"name": "gpu", "addresses": [%s]}\n' "$(printf '%s' "$numbers" | sed 's/.*/"&"/' | paste -sd , -)"
