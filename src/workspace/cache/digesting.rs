//! Takes the digest of a stream as it passes.

use std::io::{self, Write};

use sha2::{Digest, Sha256};

pub struct Digesting<W> {
    out: W,
    hasher: Sha256,
}

impl<W> Digesting<W> {
    pub fn new(out: W) -> Self {
        Self { out, hasher: Sha256::new() }
    }

    /// The SHA-256 of all that was written.
    pub fn finish(self) -> [u8; 32] {
        self.hasher.finalize().into()
    }
}

impl<W: Write> Write for Digesting<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.out.write(bytes)?;
        self.hasher.update(&bytes[..written]);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
