#!/bin/bash
# RecBole goes in without its dependencies, which include an old Ray that recaudit never uses.
set -euo pipefail
"$CONDA_PREFIX/bin/python" -m pip install --no-deps recbole==1.2.1
