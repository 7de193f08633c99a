//! One file, read a window of points at a time.
//!
//! A point's `_id` is 7 bytes of the file's content hash, then its place as 5 big-endian bytes. Places count through the
//! windows in file order, and through each window in geohash order. So a file always gives the same ids under any name,
//! and ids rise along the order in which the store keeps the rows, where they pack into almost nothing.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use stipple_document::columns::{Column, ColumnBatch, Columns};
use xxhash_rust::xxh3::Xxh3;

use crate::crs::Locator;
use crate::las::{Header, Layout, Records};
use crate::{Error, Frame, Problem};

/// The field that the `2d` index covers.
pub const LOCATION_FIELD: &str = "Loc";

/// The size of a window fixes the order of the points, so changing it changes their ids.
const WINDOW_RECORD_BYTES_MAX: usize = 16 << 20;
const BATCH_DOCUMENT_BYTES_MAX: usize = 12 << 20;
/// How many points of the first window a coordinate system is tried on before it is believed.
const SAMPLE_POINTS: usize = 256;

/// How many points a file holds, from its header alone.
pub fn point_count(path: &Path) -> Result<u64, Error> {
    let header = File::open(path).map_err(Problem::from).and_then(|file| Header::read(&mut BufReader::new(file)));
    header.map(|header| header.point_count).map_err(|problem| Error { path: path.to_owned(), problem })
}

/// An open file: an iterator over its windows, which ends at the first error.
pub struct Scan {
    path: PathBuf,
    source: Arc<Source>,
    records: Records,
    notices: Vec<String>,
    point_count: u64,
    next_place: u64,
    /// The first window's records, which are read early to try the coordinate system on.
    read_ahead: Option<Vec<u8>>,
}

/// What the windows of a file share.
struct Source {
    content_hash: u64,
    record_bytes: usize,
    layout: Layout,
    locator: Locator,
}

impl Scan {
    /// A file that is cut short fails here, before any of its points is handed out.
    pub fn open(path: &Path) -> Result<Self, Error> {
        Self::open_unnamed(path).map_err(|problem| Error { path: path.to_owned(), problem })
    }

    fn open_unnamed(path: &Path) -> Result<Self, Problem> {
        let mut file = BufReader::with_capacity(1 << 16, File::open(path)?);
        let header = Header::read(&mut file)?;
        let mut notices = Vec::new();
        let layout = Layout::new(&header, &mut notices)?;
        let content_hash = content_hash(&mut file)?;
        let mut records = Records::open(file, &header)?;
        let first = read_window(&mut records, header.record_bytes, header.point_count)?;

        let rows = first.chunks_exact(header.record_bytes);
        let stride = rows.len().div_ceil(SAMPLE_POINTS).max(1);
        let [xs, ys] = layout.positions(&rows.step_by(stride).collect::<Vec<_>>());
        let sample: Vec<[f64; 2]> = xs.into_iter().zip(ys).map(Into::into).collect();
        let locator = Locator::geographic(header.wkt.as_deref(), header.geotiff_keys.as_deref(), &sample);
        let locator = locator.unwrap_or_else(|reason| {
            notices.push(format!("{LOCATION_FIELD} is [X, Y], not longitude and latitude, because {reason}"));
            Locator::Planar
        });
        Ok(Self {
            path: path.to_owned(),
            source: Arc::new(Source { content_hash, record_bytes: header.record_bytes, layout, locator }),
            records,
            notices,
            point_count: header.point_count,
            next_place: 0,
            read_ahead: Some(first),
        })
    }

    pub fn point_count(&self) -> u64 {
        self.point_count
    }

    pub fn frame(&self) -> Frame {
        self.source.locator.frame()
    }

    /// What the user should be told: data that is left out or renamed, and a coordinate system that is not used.
    pub fn notices(&self) -> &[String] {
        &self.notices
    }

    fn next_window(&mut self) -> Result<Window, Problem> {
        let source = self.source.clone();
        let records = match self.read_ahead.take() {
            Some(records) => records,
            None => read_window(&mut self.records, source.record_bytes, self.point_count - self.next_place)?,
        };
        let [xs, ys] = source.layout.positions(&records.chunks_exact(source.record_bytes).collect::<Vec<_>>());
        let locate = |(x, y)| source.locator.locate([x, y]).map_err(|reason| Problem::Unplaceable { x, y, reason });
        let locations = xs.into_par_iter().zip(ys).map(locate).collect::<Result<_, _>>()?;
        Ok(Window { source, first_place: self.next_place, records, locations })
    }
}

impl Iterator for Scan {
    type Item = Result<Window, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.next_place == self.point_count {
            return None;
        }
        let window = self.next_window().map_err(|problem| Error { path: self.path.clone(), problem });
        self.next_place = window.as_ref().map_or(self.point_count, |window| self.next_place + window.rows() as u64);
        Some(window)
    }
}

/// Consecutive points of a file.
pub struct Window {
    source: Arc<Source>,
    first_place: u64,
    records: Vec<u8>,
    locations: Vec<[f64; 2]>,
}

impl Window {
    pub fn rows(&self) -> usize {
        self.locations.len()
    }

    /// Every field but `_id`, in the file's order.
    pub fn columns(&self) -> Columns {
        self.decode(&(0..self.rows()).collect::<Vec<_>>(), Columns::default())
    }

    /// Whole documents in geohash order, in batches that a server accepts.
    pub fn batches(&self) -> Vec<ColumnBatch> {
        let [min, max] = self.source.locator.frame().bounds();
        let grid = stipple_geo::Grid::new(min, max).expect("a frame has an extent");
        let geohashes = self.locations.par_iter().map(|&[x, y]| grid.geohash(stipple_geo::Point { x, y }));
        let mut keyed: Vec<(u64, usize)> = geohashes.zip(0..self.rows()).collect();
        keyed.par_sort_unstable();
        let order: Vec<usize> = keyed.into_iter().map(|(_, row)| row).collect();

        let batch_rows = BATCH_DOCUMENT_BYTES_MAX.div_ceil(self.source.layout.document_bytes_max());
        let batches = order.par_chunks(batch_rows).enumerate().map(|(batch, rows)| {
            let places = (self.first_place + (batch * batch_rows) as u64..).take(rows.len());
            let ids = Column::ObjectId(places.map(|place| self.id(place)).collect());
            self.decode(rows, Columns::default().with("_id", ids)).encode().expect("the batch was sized to fit")
        });
        batches.collect()
    }

    fn decode(&self, rows: &[usize], columns: Columns) -> Columns {
        let record_bytes = self.source.record_bytes;
        let records: Vec<&[u8]> = rows.iter().map(|row| &self.records[row * record_bytes..][..record_bytes]).collect();
        let axis = |axis: usize| Column::Double(rows.iter().map(|&row| self.locations[row][axis]).collect());
        self.source.layout.decode(&records, columns).with(LOCATION_FIELD, Column::Array(vec![axis(0), axis(1)]))
    }

    fn id(&self, place: u64) -> [u8; 12] {
        let mut id = [0; 12];
        id[..7].copy_from_slice(&self.source.content_hash.to_be_bytes()[..7]);
        id[7..].copy_from_slice(&place.to_be_bytes()[3..]);
        id
    }
}

fn read_window(records: &mut Records, record_bytes: usize, points_left: u64) -> Result<Vec<u8>, Problem> {
    let rows = points_left.min((WINDOW_RECORD_BYTES_MAX / record_bytes) as u64) as usize;
    let mut window = vec![0; rows * record_bytes];
    records.read(&mut window)?;
    Ok(window)
}

fn content_hash(file: &mut BufReader<File>) -> std::io::Result<u64> {
    file.rewind()?;
    let mut hasher = Xxh3::new();
    while let piece @ [_, ..] = file.fill_buf()? {
        hasher.update(piece);
        let length = piece.len();
        file.consume(length);
    }
    Ok(hasher.digest())
}
