#!/bin/bash
# Tries `idle_server --port` as one would with nc: a line comes back, then silence gets a hang-up.
set -euo pipefail

exec {log}< <(exec "$1" --port 0 --idle-ms 3000 --seconds 60)
server=$!
trap 'kill "$server"' EXIT

read -r -u "$log" banner
[[ $banner =~ 127\.0\.0\.1:([0-9]+) ]]
exec {peer}<>"/dev/tcp/127.0.0.1/${BASH_REMATCH[1]}"
echo hello >&"$peer"
[[ $(timeout 30 cat <&"$peer" && echo closed) == $'hello\nclosed' ]]
