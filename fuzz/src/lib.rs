//! What the fuzz targets share: sample data, a way past checksums, and a tour of the store's readers.

mod allocator;
pub mod checksums;
#[path = "../../crates/query/tests/language/notation.rs"]
pub mod notation;
pub mod readers;
pub mod samples;

use std::path::PathBuf;

/// Writes a starting corpus to the folder that `SEEDS` names, if it is set.
pub fn write_seeds(seeds: impl FnOnce() -> Vec<Vec<u8>>) {
    let Some(folder) = std::env::var_os("SEEDS").map(PathBuf::from) else { return };
    std::fs::create_dir_all(&folder).unwrap();
    for (number, seed) in seeds().iter().enumerate() {
        std::fs::write(folder.join(format!("seed-{number}")), seed).unwrap();
    }
}
