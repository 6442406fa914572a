//! The shim alone, small enough to link statically and copy into any image.

use clap::Parser;
use reviewrun::workspace::shim;

fn main() -> std::process::ExitCode {
    shim::main(&shim::Args::parse())
}
