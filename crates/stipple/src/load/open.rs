//! A file made ready to be claimed: hashed, described as a source, and decoded if it is small.

use stipple_client::Columns;
use stipple_client::sources::{INLINE_BYTES_MAX, Part, Source};
use stipple_formats::{Bounds, Crs, Error, Extent, Frame, Options, Parts, Scan, Windows};

use super::files::recorded_path;
use super::plan::Planned;

pub struct Opened {
    pub planned: Planned,
    pub parts: [(Part, Extent); 3],
    pub content: Content,
    /// Of the windows that have been read.
    pub points: u64,
    pub bounds: Bounds,
    /// What only reading all of it showed.
    pub notices: Vec<String>,
}

pub enum Content {
    /// A small file, which is not held open.
    Decoded(Vec<Columns>),
    /// A large one, with what is left of its current window.
    Unread { windows: Box<Windows>, tables: Box<dyn Iterator<Item = Columns> + Send> },
}

pub fn parts_of(scan: &Scan) -> [(Part, Extent); 3] {
    let Parts { head, tail, waveform } = scan.parts();
    [(Part::Head, head), (Part::Tail, tail), (Part::Waveform, waveform)]
}

impl Opened {
    pub fn new(
        planned: Planned,
        options: &Options,
        frame: &Frame,
        convert: bool,
        is_small: bool,
    ) -> Result<(Self, Source), Error> {
        let windows = Scan::open(&planned.path, options)?.placed(frame, convert)?.windows()?;
        let (scan, conversion) = (windows.placed().scan(), windows.placed().conversion());
        let id = format!("{:032x}", windows.content_hash());
        let mut source = Source::new(id, windows.prefix(), recorded_path(&planned.path), scan.format());
        source.points = scan.expected_points();
        source.system = scan.crs().map(Crs::to_string);
        source.system_supplied = scan.is_crs_supplied();
        source.converted = conversion.map(|conversion| conversion.steps());
        source.crs = frame.crs().map(Crs::to_document);
        source.columns = scan.given_columns().map(<[String]>::to_vec);
        let parts = parts_of(scan);
        for (part, extent) in &parts {
            match extent.bytes() {
                bytes if bytes > INLINE_BYTES_MAX as u64 => source.keep_in_pieces(*part, bytes),
                _ => source.keep_inline(*part, extent.read(0, INLINE_BYTES_MAX)?),
            }
        }
        let content = Content::Unread { windows: Box::new(windows), tables: Box::new(std::iter::empty()) };
        let mut opened = Self { planned, parts, content, points: 0, bounds: Bounds::default(), notices: Vec::new() };
        if is_small {
            let tables = std::iter::from_fn(|| opened.next_table()).collect::<Result<_, _>>()?;
            opened.content = Content::Decoded(tables);
        }
        Ok((opened, source))
    }

    /// The next documents, about a batch of them.
    pub fn next_table(&mut self) -> Option<Result<Columns, Error>> {
        let (windows, tables) = match &mut self.content {
            Content::Decoded(tables) => return (!tables.is_empty()).then(|| Ok(tables.remove(0))),
            Content::Unread { windows, tables } => (windows, tables),
        };
        if let Some(table) = tables.next() {
            return Some(Ok(table));
        }
        // The last window's memory serves the next.
        *tables = Box::new(std::iter::empty());
        let window = windows.next();
        self.notices = windows.placed().scan().later_notices();
        Some(window?.map(|window| {
            self.points += window.rows() as u64;
            self.bounds = self.bounds.union(window.bounds());
            *tables = Box::new(window.sorted_in_tables());
            tables.next().expect("a window has a point")
        }))
    }
}
