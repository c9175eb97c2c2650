#!/bin/bash
# check_program.sh PROGRAM FILE: the program must succeed, and print exactly what the file holds.
set -euo pipefail
"$1" | diff -u "$2" -
