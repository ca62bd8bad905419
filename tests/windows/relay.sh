# Usage: sh relay.sh PREFIX PROGRAM [ARGUMENT...]
# The Linux half of relay.c. PREFIX.status appears last.
prefix=$1
shift
PATH=$RELAY_PATH "$@" >"$prefix.out" 2>"$prefix.err" </dev/null
echo $? >"$prefix.draft"
/bin/mv "$prefix.draft" "$prefix.status"
