# shellcheck shell=sh disable=SC2154,SC2089,SC2090
# A part of wrapper.sh. It has `cargo test` name each binary and each test, and logs all that it prints.

subcommand=
for argument; do
  case $argument in
    +* | -* | always | never | auto) ;;
    *) subcommand=$argument && break ;;
  esac
done
case "$subcommand: $* " in
  *" --no-run "* | *" --list "* | *" --help "*) exec cargo "$@" ;;
  test:* | t:*) if is_nested; then exec cargo "$@"; fi ;;
  *) exec cargo "$@" ;;
esac

filters=
targets=
if [ -e "$folder/cargo-filters" ]; then
  filters=$(cat "$folder/cargo-filters")
  if [ -z "$filters" ]; then exit 0; fi
  if [ -e "$folder/cargo-without-doc-tests" ]; then targets=--tests; fi
fi
keep_going=--no-fail-fast
if [ -e "$folder/stop-at-first-failure" ]; then keep_going=; fi

runner=
if [ "${REVIEWRUN_MEASURE:-}" ] && [ -e "$folder/../probes/mutants" ]; then
  runner="--config=target.'cfg(all())'.runner=['$folder/hooks/shell/cargo-exec.sh']"
fi

case " $* " in
  *" -- "*) ;;
  *) set -- "$@" -- ;;
esac
has_value=
is_for_cargo=yes
for argument; do
  shift
  if [ "$has_value" ]; then has_value= && continue; fi
  case $argument in
    --format | --message-format | --color) has_value=yes ;;
    -q | --quiet | -v | -vv | --verbose | --nocapture | --no-capture | --show-output | --no-fail-fast) ;;
    --format=* | --message-format=* | --color=*) ;;
    --lib | --bin* | --test | --test=* | --tests | --example* | --bench* | --doc | --all-targets)
      targets=
      set -- "$@" "$argument"
      ;;
    --)
      if [ "$is_for_cargo" ]; then
        set -- "$@" $keep_going $targets ${runner:+"$runner"} --message-format=json-render-diagnostics --
      fi
      is_for_cargo=
      ;;
    --exact) if [ -z "$filters" ]; then set -- "$@" "$argument"; fi ;;
    *) set -- "$@" "$argument" ;;
  esac
done

# The last four write snapshots.
unset RUST_TEST_NOCAPTURE UPDATE_EXPECT INSTA_FORCE_PASS SNAPSHOTS TRYBUILD
export INSTA_UPDATE=no CARGO_TERM_QUIET=false CARGO_TERM_VERBOSE=false CARGO_TERM_COLOR=never
begin_log cargo
set -f
# shellcheck disable=SC2086
cargo "$@" $filters >>"$log" 2>&1
code=$?
sed '1d; /^{"reason":/d' "$log"
exit $code
