//! Writes to the user.

use std::io::{self, ErrorKind, Write};

use serde::Serialize;

use crate::render::json;
use crate::review::text::{inert, inert_line};

/// The formats of a command that has no findings to give.
#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Plain {
    #[default]
    Text,
    Json,
}

/// Prints text that is already inert, with color only where it is wanted.
/// A reader that has gone away, as `head` does, changes no exit code.
pub fn print(text: &str) -> io::Result<()> {
    let mut out = anstream::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

/// Prints one line, whatever the text holds.
pub fn print_line(text: &str) -> io::Result<()> {
    print(&format!("{}\n", inert_line(text)))
}

/// Prints the value or the text, as the format says.
pub fn show(format: Plain, value: &impl Serialize, text: &str) -> io::Result<()> {
    print(&if format == Plain::Json { json::text(value) } else { inert(text.trim_end()) + "\n" })
}

/// One line on standard error, beside the result.
pub fn remark(text: &str) {
    _ = writeln!(io::stderr(), "{}", inert_line(text));
}
