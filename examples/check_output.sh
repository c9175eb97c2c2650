#!/bin/bash
# check_output.sh PROGRAM SOURCE: the program must succeed, and print exactly the lines that follow
# "// Output:" in its source.
set -euo pipefail
"$1" | diff -u <(sed -e '1,\|^// Output:$|d' -e 's|^// ||' "$2") -
