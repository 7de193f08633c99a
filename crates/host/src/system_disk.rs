//! The real file system, below one folder.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use memmap2::Mmap;
use parking_lot::Mutex;

use crate::{Disk, FileWriter, Mapped, Scratch, Usage};

/// Direct reads must start and end on the device's blocks, in the file and in memory.
const BLOCK_BYTES: usize = 4096;

pub struct SystemDisk {
    root: PathBuf,
}

impl SystemDisk {
    pub fn new(root: &Path) -> SystemDisk {
        SystemDisk { root: root.to_owned() }
    }
}

impl Disk for SystemDisk {
    fn create_folder(&self, folder: &Path) -> io::Result<()> {
        fs::create_dir_all(self.root.join(folder))?;
        folder.ancestors().try_for_each(|folder| self.sync_folder(folder))
    }

    fn remove_folder(&self, folder: &Path) -> io::Result<()> {
        let parent = folder.parent().expect("the data folder itself is never removed");
        let unless_missing = |error: io::Error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) };
        fs::remove_dir_all(self.root.join(folder)).or_else(unless_missing)?;
        self.sync_folder(parent).or_else(unless_missing)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<String>> {
        let names = fs::read_dir(self.root.join(folder))?.map(|entry| Ok(entry?.file_name().to_string_lossy().into()));
        let mut names = names.collect::<io::Result<Vec<String>>>()?;
        names.sort();
        Ok(names)
    }

    fn create(&self, path: &Path) -> io::Result<Box<dyn FileWriter>> {
        Ok(Box::new(File::create(self.root.join(path))?))
    }

    fn allocate(&self, path: &Path, bytes: u64) -> io::Result<()> {
        let mut file = File::create(self.root.join(path))?;
        match rustix::fs::fallocate(&file, rustix::fs::FallocateFlags::empty(), 0, bytes) {
            Err(rustix::io::Errno::OPNOTSUPP) => {
                // A file system that compresses would give zeros no blocks.
                let mut noise = vec![0; bytes as usize];
                fastrand::Rng::with_seed(0).fill(&mut noise);
                file.write_all(&noise)
            }
            outcome => Ok(outcome?),
        }
    }

    fn scratch(&self) -> io::Result<Box<dyn Scratch>> {
        Ok(Box::new(tempfile::tempfile_in(&self.root)?))
    }

    fn map(&self, path: &Path) -> io::Result<Arc<dyn Mapped>> {
        let path = self.root.join(path);
        let file = File::open(&path)?;
        let stamp = Mutex::new(stamp(&file.metadata()?));
        // SAFETY: the node holds a lock on its folder, and never changes a file that it has finished.
        Ok(Arc::new(MappedFile { map: unsafe { Mmap::map(&file) }?, path, stamp }))
    }

    fn read(&self, path: &Path, offset: u64, bytes_max: usize) -> io::Result<Vec<u8>> {
        let path = self.root.join(path);
        #[cfg(target_os = "linux")]
        {
            use std::os::unix::fs::OpenOptionsExt;
            let direct = File::options().read(true).custom_flags(rustix::fs::OFlags::DIRECT.bits() as i32).open(&path);
            match direct.and_then(|file| read_blocks(&file, offset, bytes_max)) {
                // The file system has no direct reads, or has larger blocks.
                Err(error) if error.kind() == ErrorKind::InvalidInput => {}
                outcome => return outcome,
            }
        }
        read_blocks(&File::open(path)?, offset, bytes_max)
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs::rename(self.root.join(from), self.root.join(to))
    }

    fn link(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs::hard_link(self.root.join(from), self.root.join(to))?;
        File::open(self.root.join(to))?.sync_all()
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        fs::remove_file(self.root.join(path))
    }

    fn sync_folder(&self, folder: &Path) -> io::Result<()> {
        File::open(self.root.join(folder))?.sync_all()
    }

    fn usage(&self) -> io::Result<Usage> {
        let system = rustix::fs::statvfs(&self.root)?;
        let bytes = |blocks: u64| blocks.saturating_mul(system.f_frsize);
        Ok(Usage { free_bytes: bytes(system.f_bavail), total_bytes: bytes(system.f_blocks) })
    }
}

fn read_blocks(file: &File, offset: u64, bytes_max: usize) -> io::Result<Vec<u8>> {
    let skipped = offset as usize % BLOCK_BYTES;
    let wanted = skipped + bytes_max.min(file.metadata()?.len().saturating_sub(offset) as usize);
    let mut buffer = vec![0; wanted + 2 * BLOCK_BYTES];
    let start = buffer.as_ptr().addr().wrapping_neg() % BLOCK_BYTES;
    let (blocks, mut filled) = (&mut buffer[start..][..wanted.next_multiple_of(BLOCK_BYTES)], 0);
    while filled < wanted {
        match FileExt::read_at(file, &mut blocks[filled..], offset - skipped as u64 + filled as u64) {
            Ok(0) => break,
            Ok(bytes) => filled += bytes,
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    buffer.truncate(start + filled.clamp(skipped, wanted));
    buffer.drain(..start + skipped);
    Ok(buffer)
}

impl FileWriter for File {
    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.write_all(bytes)
    }

    fn sync(&mut self) -> io::Result<()> {
        self.sync_data()
    }
}

impl Scratch for File {
    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.write_all(bytes)
    }

    fn read_at(&self, offset: u64, into: &mut [u8]) -> io::Result<()> {
        self.read_exact_at(into, offset)
    }
}

/// It keeps a path and no descriptor, since a node may map thousands of files.
struct MappedFile {
    map: Mmap,
    path: PathBuf,
    stamp: Mutex<Stamp>,
}

/// A file's length, and when it was last written.
type Stamp = (u64, Option<SystemTime>);

fn stamp(metadata: &fs::Metadata) -> Stamp {
    (metadata.len(), metadata.modified().ok())
}

impl Mapped for MappedFile {
    fn bytes(&self) -> &[u8] {
        &self.map
    }

    fn load(&self, range: Range<usize>) -> io::Result<()> {
        if range.is_empty() {
            return Ok(());
        }
        #[cfg(target_os = "linux")]
        match self.map.advise_range(memmap2::Advice::PopulateRead, range.start, range.len()) {
            // Kernels before 5.14 lack this advice, and a lack of memory says nothing of the file.
            Err(error) if matches!(error.kind(), ErrorKind::InvalidInput | ErrorKind::OutOfMemory) => {}
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            outcome => return outcome,
        }
        let is_cut_short = fs::metadata(&self.path).is_ok_and(|file| file.len() < range.end as u64);
        if is_cut_short { Err(ErrorKind::UnexpectedEof.into()) } else { Ok(()) }
    }

    fn has_changed(&self) -> bool {
        let Ok(now) = fs::metadata(&self.path).as_ref().map(stamp) else { return false };
        std::mem::replace(&mut *self.stamp.lock(), now) != now
    }

    fn release(&self) {
        // SAFETY: the mapping is shared and read-only, so dropped pages come back from the file with the same bytes.
        // Refused advice only leaves the pages resident.
        let _ = unsafe { self.map.unchecked_advise(memmap2::UncheckedAdvice::DontNeed) };
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::MetadataExt;

    use super::*;
    use crate::MemoryDisk;

    #[test]
    fn both_disks_read_ranges_keep_scratch_and_remove_folders() {
        let root = tempfile::tempdir().unwrap();
        let contents: Vec<u8> = (0..10_000).map(|place| (place % 251) as u8).collect();
        for disk in [&SystemDisk::new(root.path()) as &dyn Disk, &MemoryDisk::default()] {
            let path = Path::new("outer/inner/file");
            disk.create_folder(path.parent().unwrap()).unwrap();
            disk.write_synced(path, &contents).unwrap();
            for (offset, bytes_max) in [(0, usize::MAX), (1, 4095), (4095, 2), (8192, 4096), (10_000, 1), (20_000, 9)] {
                let expected: Vec<u8> = contents.iter().skip(offset).take(bytes_max).copied().collect();
                assert_eq!(disk.read(path, offset as u64, bytes_max).unwrap(), expected);
            }

            let (mut scratch, mut piece) = (disk.scratch().unwrap(), [0; 4]);
            [b"abc", b"def"].iter().for_each(|bytes| scratch.append(*bytes).unwrap());
            scratch.read_at(1, &mut piece).unwrap();
            assert!(piece == *b"bcde" && scratch.read_at(3, &mut piece).is_err());

            assert_eq!(disk.list(Path::new("")).unwrap(), ["outer"]);
            (0..2).for_each(|_| disk.remove_folder(Path::new("outer")).unwrap());
            assert!(disk.list(Path::new("")).unwrap().is_empty());
        }
    }

    #[test]
    fn an_allocated_file_holds_blocks() {
        let root = tempfile::tempdir().unwrap();
        SystemDisk::new(root.path()).allocate(Path::new("file"), 1 << 20).unwrap();
        assert!(fs::metadata(root.path().join("file")).unwrap().blocks() * 512 >= 1 << 20);
    }
}
