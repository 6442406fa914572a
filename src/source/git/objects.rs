//! Reads content by its id: from one `git cat-file --batch`, or from the file on disk that the id stands for.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdin, ChildStdout, Stdio};

use super::scratch::Scratch;
use crate::source::error::Doing;
use crate::source::{Error, Result, disk, git};

const READ_OBJECT: &str = "read an object from git";

/// Where a source's content is.
#[derive(Default)]
pub struct ContentStore {
    pub scratch: Option<Scratch>,
    pub on_disk: HashMap<String, PathBuf>,
}

impl ContentStore {
    pub fn objects(&self) -> ObjectReader<'_> {
        ObjectReader { store: self, batch: None }
    }
}

pub struct ObjectReader<'a> {
    store: &'a ContentStore,
    batch: Option<CatFile>,
}

impl ObjectReader<'_> {
    /// Hands the object's size and bytes to `take`, which may stop early: the rest is then never read.
    pub fn stream<T>(&mut self, id: &str, take: impl FnOnce(u64, &mut dyn Read) -> Result<T>) -> Result<T> {
        if let Some(path) = self.store.on_disk.get(id) {
            let (size, mut content) = disk::open(path)?;
            return take(size, &mut content);
        }
        let missing = || Error::MissingObject(id.to_owned());
        let scratch = self.store.scratch.as_ref().filter(|_| git::is_object_id(id)).ok_or_else(missing)?;
        let mut batch = self.batch.take().map_or_else(|| CatFile::start(scratch), Ok)?;
        let Some(size) = batch.ask(id).doing(READ_OBJECT)? else { return Err(missing()) };
        let mut content = Exactly((&mut batch.answers).take(size));
        let taken = take(size, &mut content)?;
        if content.0.limit() == 0 {
            batch.answers.read_exact(&mut [0]).doing(READ_OBJECT)?;
            self.batch = Some(batch);
        }
        Ok(taken)
    }

    /// The whole object, if `admit` takes its size.
    pub fn read(&mut self, id: &str, admit: impl FnOnce(u64) -> Result<()>) -> Result<Vec<u8>> {
        self.stream(id, |size, content| admit(size).and_then(|()| read_up_to(size, content)))
    }
}

pub fn read_up_to(size: u64, content: &mut dyn Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(usize::try_from(size).unwrap_or_default());
    content.take(size).read_to_end(&mut bytes).doing("read a file")?;
    Ok(bytes)
}

/// Fails where its input ends early, so that half a file never passes for the whole.
pub struct Exactly<R>(pub io::Take<R>);

impl<R: Read> Read for Exactly<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.read(buffer)? {
            0 if self.0.limit() > 0 && !buffer.is_empty() => Err(io::ErrorKind::UnexpectedEof.into()),
            count => Ok(count),
        }
    }
}

struct CatFile {
    process: Child,
    questions: ChildStdin,
    answers: BufReader<ChildStdout>,
}

impl CatFile {
    fn start(scratch: &Scratch) -> Result<Self> {
        let mut command = scratch.git();
        // Past the threshold git streams a blob, where it would otherwise unpack all of it first.
        command.args(["-c", "core.bigFileThreshold=1m", "cat-file", "--batch=%(objectsize)"]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut process = command.spawn().map_err(git::not_started)?;
        let (questions, answers) = process.stdin.take().zip(process.stdout.take()).expect("both are piped");
        Ok(Self { process, questions, answers: BufReader::with_capacity(64 * 1024, answers) })
    }

    /// The size of the object, whose bytes come next. `None` if git cannot find it.
    fn ask(&mut self, id: &str) -> io::Result<Option<u64>> {
        self.questions.write_all(format!("{id}\n").as_bytes())?;
        let mut header = String::new();
        self.answers.read_line(&mut header)?;
        Ok(header.trim_end().parse().ok())
    }
}

impl Drop for CatFile {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
