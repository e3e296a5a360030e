#!/bin/sh
# Takes a copy of the `hello` example through plan, approval, apply and outputs.
# Usage: demo.sh CAIRN_BINARY SCRATCH_FOLDER
set -eu
unset CAIRN_URL CAIRN_HOME
binary=$1
folder=$2/hello

show() {
    printf '\n$ cairn %s\n' "$*"
    "$binary" -C "$folder" "$@" </dev/null
}

rm -rf "$folder"
mkdir -p "$folder"
cp -R "$(dirname "$0")"/hello/* "$folder"

show plan
# With no terminal to ask at, the run is left waiting for a person, which is exit status 3.
printf '\n$ cairn apply --json\n'
status=0
waiting=$("$binary" -C "$folder" apply --json </dev/null) || status=$?
[ "$status" -eq 3 ]
run=$(printf '%s' "$waiting" | python3 -c 'import json, sys; print(json.load(sys.stdin)["runs"][0]["id"])')
show approve "$run"
show outputs
printf '\nTo see this in the console, run the command below and open the link that it prints:\n\n'
printf '    PATH="%s:$PATH" %s -C %s serve\n' "$(dirname "$(command -v tofu)")" "$binary" "$folder"
