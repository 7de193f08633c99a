//! A look at every file's header before any point is sent: which files are admitted, where their points will lie, and
//! which are small enough to travel together.

use std::collections::HashSet;
use std::path::PathBuf;

use rayon::prelude::*;
use stipple_client::Expected;
use stipple_client::sources::INLINE_BYTES_MAX;
use stipple_formats::{Frame, Options, Placed, Scan};

use super::Report;
use super::files::recorded_path;
use super::open::parts_of;

/// Each holds a file open.
const SCANS_AT_ONCE: usize = 64;
/// About as many boxes describe the whole load, or one for each file if that is more.
const BOXES: usize = 1 << 16;
/// A group of small files is decoded whole, and shares its batches and its round trips.
const GROUP_POINTS_MAX: u64 = 200_000;
const GROUP_BYTES_MAX: u64 = 16 << 20;
const GROUP_FILES_MAX: usize = 1000;
/// A file is small if this many like it fit in a group.
const SMALL_FILES_MIN: u64 = 4;

pub struct Plan {
    /// The collection's, with the vertical system of the first file to name one.
    pub frame: Frame,
    pub groups: Vec<Group>,
    pub expected: Vec<Expected>,
}

/// One large file, or any number of small ones.
#[derive(Default)]
pub struct Group {
    pub files: Vec<Planned>,
    pub is_small: bool,
    points: u64,
    bytes: u64,
}

pub struct Planned {
    pub path: PathBuf,
    pub expected_points: u64,
}

impl Plan {
    /// Reports each file that is refused. Those at the paths in `loaded_before` are not expected to add points.
    pub fn make(
        paths: &[PathBuf],
        options: &Options,
        frame: Frame,
        convert: bool,
        loaded_before: &HashSet<String>,
        report: &Report,
    ) -> Self {
        let mut plan = Plan { frame, groups: Vec::new(), expected: Vec::new() };
        let mut small = Group::default();
        for some in paths.chunks(SCANS_AT_ONCE) {
            let scans: Vec<_> = some.par_iter().map(|path| Scan::open(path, options)).collect();
            for (path, scan) in some.iter().zip(scans) {
                scan.iter().flat_map(Scan::notices).for_each(|notice| report.note(path, notice));
                if scan.as_ref().is_ok_and(|scan| scan.expected_points() == 0) {
                    report.note(path, "it holds no points");
                    continue;
                }
                let placed = match scan.and_then(|scan| scan.placed(&plan.frame, convert)) {
                    Ok(placed) => placed,
                    Err(error) => {
                        report.fail(&error);
                        continue;
                    }
                };
                let scan = placed.scan();
                scan.crs().inspect(|crs| plan.frame.include(crs));
                placed
                    .conversion()
                    .and_then(|conversion| conversion.notice())
                    .inspect(|notice| report.note(path, notice));
                if !loaded_before.contains(&recorded_path(path)) {
                    plan.expect(&placed, BOXES.div_ceil(paths.len()));
                }
                let points = scan.expected_points();
                report.expect(0, points);
                let bytes = match scan.header() {
                    Some(header) => {
                        let inline = parts_of(scan).map(|(_, extent)| extent.bytes().min(INLINE_BYTES_MAX as u64));
                        points.saturating_mul(header.record_bytes as u64).saturating_add(inline.iter().sum())
                    }
                    None => path.metadata().map_or(0, |found| found.len()),
                };
                plan.add(Planned { path: path.clone(), expected_points: points }, bytes, &mut small);
            }
        }
        plan.groups.extend(Some(small).filter(|small| !small.files.is_empty()));
        plan
    }

    fn expect(&mut self, placed: &Placed, boxes_max: usize) {
        let boxes = placed.rough_locations();
        let kept = boxes.iter().step_by(boxes.len().div_ceil(boxes_max).max(1));
        let documents = placed.scan().expected_points().div_ceil(kept.len().max(1) as u64);
        self.expected.extend(kept.map(|&corners| Expected { corners, documents }));
    }

    /// `small` is the group of small files that is being filled.
    fn add(&mut self, file: Planned, bytes: u64, small: &mut Group) {
        let points = file.expected_points;
        if points > GROUP_POINTS_MAX / SMALL_FILES_MIN || bytes > GROUP_BYTES_MAX / SMALL_FILES_MIN {
            return self.groups.push(Group { files: vec![file], is_small: false, points, bytes });
        }
        if small.points + points > GROUP_POINTS_MAX
            || small.bytes + bytes > GROUP_BYTES_MAX
            || small.files.len() == GROUP_FILES_MAX
        {
            self.groups.push(std::mem::take(small));
        }
        small.files.push(file);
        (small.is_small, small.points, small.bytes) = (true, small.points + points, small.bytes + bytes);
    }
}
