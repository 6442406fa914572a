# shellcheck shell=bash
# Starts and stops the NetworkPolicy enforcer, whose source is in e2e/enforcer.

ENFORCER_TABLE="inet network_policy"

# Signals the enforcer and any nft that it is running. The id is the node's own.
signal_enforcer() {
  [[ -s $STATE/enforcer.pid ]] && on_node kill "-$1" -- "-$(<"$STATE/enforcer.pid")" 2>/dev/null
}

enforcer_is_gone() { ! signal_enforcer 0; }

stop_enforcer() {
  if signal_enforcer KILL; then wait_for enforcer_is_gone; fi
  rm -f "$STATE/enforcer.pid"
}

enforcer_has_started() { [[ -s $STATE/enforcer.pid ]] && { enforcer_is_gone || enforcer_has_rules; }; }

enforcer_has_rules() { grep -q '^enforcing$' "$STATE/log/enforcer"; }

backend_enforcer_on() {
  local binary=${ENFORCER:-$REPO/target/debug/examples/enforcer}
  [[ -x $binary ]] || die "$binary is missing: run 'cargo build --example enforcer', or set ENFORCER."
  if signal_enforcer 0 && cmp -s "$binary" "$STATE/enforcer"; then return; fi
  # An earlier enforcer's rules stay until the new one replaces them.
  stop_enforcer
  cp "$binary" "$STATE/enforcer"
  # shellcheck disable=SC2016 # expanded on the node
  on_node setsid --fork sh -c 'echo $$ >"$0.pid"; exec "$0"' "$STATE/enforcer" </dev/null >"$STATE/log/enforcer" 2>&1
  wait_for enforcer_has_started
  enforcer_has_rules || die "The enforcer stopped: $(<"$STATE/log/enforcer")"
}

backend_enforcer_off() {
  stop_enforcer
  on_node nft "add table $ENFORCER_TABLE; delete table $ENFORCER_TABLE"
}
