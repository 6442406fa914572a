# shellcheck shell=sh disable=SC2154
# A part of wrapper.sh. It has `go test` start each test binary through go-exec.sh, and logs what the compiler says.

if [ "$1" = -C ] && [ "$3" = test ]; then
  cd "$2" || exit
  shift 2
fi
if [ "$1" != test ] || is_nested; then exec go "$@"; fi
shift

for argument; do
  shift
  if [ "$argument" = ./... ] && [ -e "$folder/go-folders" ]; then
    # Linking a package's tests takes longer than running most. With none wanted, go-exec.sh skips them all.
    packages=$(go list -e -f '{{.Dir}}' ./... | grep -Fx -f "$folder/go-folders")
    IFS='
'
    # shellcheck disable=SC2086
    set -- "$@" ${packages:-./...}
    unset IFS
  else
    set -- "$@" "$argument"
  fi
done

begin_log goBuild
# With -exec, Go takes no result from its cache. The setting keeps the compiler's errors as text under -json.
GODEBUG=gotestjsonbuildtext=1${GODEBUG:+,$GODEBUG} go test -exec "'$folder/hooks/shell/go-exec.sh'" "$@" 2>>"$log"
code=$?
sed 1d "$log" >&2
exit $code
