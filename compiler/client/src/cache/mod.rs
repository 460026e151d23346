//! The disk cache, which any number of processes share.
//!
//! An entry is one file, named by its key in hexadecimal. It starts life as `KEY.new`, whose lock
//! elects the one process that compiles. Once written there it can be read, because every read
//! checks it. The compiler's process then syncs and renames it, so the application waits for no disk.
//!
//! The cache is never needed: whatever goes wrong with it is a miss.

mod entry;
mod upkeep;

pub(crate) use entry::Key;
pub use upkeep::{Usage, clear, commit, usage};

use crate::message::Answer;
use clutch_process::spawn::above_standard;
use std::fs::{self, DirBuilder, File, OpenOptions, TryLockError};
use std::io;
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

/// The bound on the cache's size where the user sets none.
pub const DEFAULT_SIZE: u64 = 1 << 30;

const PENDING: &str = "new";
const SOURCE: &str = "cl";

/// How long to wait for a process that is compiling the same thing. It may have been stopped.
const PATIENCE: Duration = Duration::from_secs(30);

/// An entry's time stamp says when it was last used, to within this.
const USE_RESOLUTION: Duration = Duration::from_secs(600);

/// `$XDG_CACHE_HOME/clutch`, else `$HOME/.cache/clutch`. None in a set-uid program.
pub fn default_directory() -> Option<PathBuf> {
    if clutch_process::is_privileged() {
        return None;
    }
    let absolute =
        |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let base = absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")))?;
    Some(base.join("clutch"))
}

/// Opens a regular file that only this user can have written. Entries hold code that we run.
fn open_private(path: &Path, options: &mut OpenOptions) -> io::Result<(File, fs::Metadata)> {
    let file = options.mode(0o600).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path)?;
    let file = File::from(above_standard(file.into())?);
    let metadata = file.metadata()?;
    // SAFETY: geteuid has no preconditions.
    let ours = metadata.uid() == unsafe { libc::geteuid() };
    if !(ours && metadata.is_file() && metadata.mode() & 0o022 == 0) {
        return Err(io::Error::other(format!("{} is not private to this user", path.display())));
    }
    Ok((file, metadata))
}

fn is_at(file: &File, path: &Path) -> bool {
    let (Ok(held), Ok(named)) = (file.metadata(), path.symlink_metadata()) else { return false };
    (held.dev(), held.ino()) == (named.dev(), named.ino())
}

/// Whether a write of this size would raise SIGXFSZ in the application.
fn exceeds_file_size_limit(bytes: usize) -> bool {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
    // SAFETY: the pointer is to a live structure.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
    bytes as u64 > limit.rlim_cur
}

fn make_directory(directory: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(directory)
}

fn overwrite(file: &File, bytes: &[u8]) -> io::Result<()> {
    if exceeds_file_size_limit(bytes.len()) {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    file.write_all_at(bytes, 0)?;
    file.set_len(bytes.len() as u64)
}

/// Saves a program's text under its hash. It is never read back, and is removed as entries are.
pub(crate) fn keep_source(directory: &Path, text: &[u8]) -> io::Result<PathBuf> {
    make_directory(directory)?;
    let path = directory.join(blake3::hash(text).to_hex().as_str()).with_extension(SOURCE);
    overwrite(&open_private(&path, OpenOptions::new().write(true).create(true))?.0, text)?;
    Ok(path)
}

/// The place of one entry.
pub(crate) struct Slot {
    key: Key,
    path: PathBuf,
    /// Identifies the installed compiler. With none installed, what any made is good.
    stamp: Option<entry::Stamp>,
}

pub(crate) enum Claim {
    /// Another process made the entry meanwhile.
    Made(Answer),
    Ours(Pending),
}

impl Slot {
    pub fn new(directory: &Path, key: Key, compiler: &Path) -> Self {
        Self { key, path: directory.join(key.to_hex().as_str()), stamp: entry::stamp(compiler) }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn read(&self) -> Option<Answer> {
        // The entry may be renamed between the first two attempts.
        [&self.path, &self.path.with_extension(PENDING), &self.path].into_iter().find_map(|path| {
            let (file, metadata) = open_private(path, OpenOptions::new().read(true)).ok()?;
            let answer = entry::read(&file, metadata.len(), self.key, self.stamp)?;
            let age = metadata.modified().ok().and_then(|time| time.elapsed().ok());
            if age.is_some_and(|age| age > USE_RESOLUTION) {
                let _ = file.set_modified(SystemTime::now());
            }
            Some(answer)
        })
    }

    pub fn remove(&self) {
        for path in [&self.path.with_extension(PENDING), &self.path] {
            let _ = fs::remove_file(path);
        }
    }

    /// Waits for the right to make the entry, or for someone else to make it.
    pub fn claim(&self) -> io::Result<Claim> {
        let path = self.path.with_extension(PENDING);
        path.parent().map_or(Ok(()), make_directory)?;
        let start = Instant::now();
        while start.elapsed() < PATIENCE {
            let (file, _) = open_private(&path, OpenOptions::new().write(true).create(true))?;
            match file.try_lock() {
                Err(TryLockError::WouldBlock) => {
                    let pause = start.elapsed() / 8;
                    std::thread::sleep(
                        pause.clamp(Duration::from_millis(2), Duration::from_millis(100)),
                    );
                    if let Some(answer) = self.read() {
                        return Ok(Claim::Made(answer));
                    }
                }
                // A file system without locks costs only duplicate work.
                Ok(()) | Err(TryLockError::Error(_)) if is_at(&file, &path) => {
                    let mut pending = Pending { file, path, keep: false };
                    let Some(answer) = self.read() else { return Ok(Claim::Ours(pending)) };
                    pending.keep = pending.file.metadata()?.len() > 0;
                    return Ok(Claim::Made(answer));
                }
                _ => {}
            }
        }
        Err(io::Error::other("another process holds the entry's lock for too long"))
    }

    /// Makes the entry readable. It remains to be [committed](commit).
    pub fn write(&self, mut pending: Pending, answer: &Answer) -> io::Result<()> {
        overwrite(&pending.file, &entry::encode(self.key, self.stamp, answer))?;
        pending.keep = true;
        Ok(())
    }
}

/// A locked `KEY.new`, which is removed unless it gets written.
pub(crate) struct Pending {
    file: File,
    path: PathBuf,
    keep: bool,
}

impl Drop for Pending {
    fn drop(&mut self) {
        if !self.keep {
            let _ = fs::remove_file(&self.path);
        }
        // Closing would leave it locked if a forked child has the descriptor too.
        let _ = self.file.unlock();
    }
}
