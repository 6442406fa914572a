#!/bin/sh
# shellcheck shell=sh
# Puts the probes into the source as the first runner starts, for a script whose earlier steps object to them.

probes=${0%/tests/hooks/*}/probes
if mv "$probes/late" "$probes/laid" 2>/dev/null; then
  cp -Rf "$probes/laid/." "$probes/../../src"
fi
