//! Runs a command somewhere safe.
