//! Opening a file: its format, its coordinate system and roughly where its points lie, from little more than its header.

use std::path::{Path, PathBuf};

use stipple_document::columns::Columns;

use crate::input::{Input, Points};
use crate::las::Header;
use crate::names::POSITION;
use crate::{Bounds, Crs, Error, Frame, LOCATION_FIELD, Parts, Placed, Problem};

/// The first rows of a text or PLY file stand for the rest.
const SAMPLE_ROWS: usize = 1024;
/// From this many real points on, they say more than a box around them does.
const TELLING_SAMPLE_POINTS: usize = 64;
/// A header's box is believed if it is at most this many times as wide as that of several real points.
const HEADER_BOX_RATIO_MAX: f64 = 4.0;

/// What a file may not say of itself.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The system of a file that names none.
    pub crs: Option<Crs>,
    /// The names of the columns of a text file.
    pub columns: Option<Vec<String>>,
}

/// An open file, none of whose points has been handed out.
pub struct Scan {
    pub(crate) path: PathBuf,
    pub(crate) input: Input,
    columns: Option<Vec<String>>,
    notices: Vec<String>,
    crs: Option<Crs>,
    is_crs_supplied: bool,
    expected_points: u64,
    sample: [Vec<f64>; 3],
    /// Of the windows that have been read, in the file's own coordinates.
    pub(crate) bounds: Bounds,
}

impl Scan {
    /// A LAS or LAZ file that is cut short fails here.
    pub fn open(path: &Path, options: &Options) -> Result<Self, Error> {
        Self::open_unnamed(path, options).map_err(|problem| problem.of(path))
    }

    fn open_unnamed(path: &Path, options: &Options) -> Result<Self, Problem> {
        let mut notices = Vec::new();
        let mut input = Input::open(path, options.columns.as_deref(), &mut notices)?;
        let (sample, expected_points, columns) = match &mut input {
            Input::Las(file) => (file.layout.positions(&file.records.sample()?), file.records.count, None),
            Input::Table { format, reader } => {
                let columns = options.columns.clone().filter(|_| *format == "text");
                let sample =
                    reader.read(SAMPLE_ROWS)?.map(|table| Points::Table(table).positions()).unwrap_or_default();
                let share = reader.bytes_read().max(1) as f64 / path.metadata()?.len() as f64;
                let expected = reader.point_count().unwrap_or((sample[0].len() as f64 / share.min(1.0)).round() as u64);
                notices.extend(reader.notices());
                input = Input::open(path, options.columns.as_deref(), &mut notices)?;
                (sample, expected, columns)
            }
        };
        let (path, bounds) = (path.to_owned(), Bounds::default());
        let mut scan =
            Self { path, input, columns, notices, crs: None, is_crs_supplied: false, expected_points, sample, bounds };
        scan.choose_crs(options.crs.as_ref())?;
        Ok(scan)
    }

    /// The file's records outrank a `.prj` beside it, which outranks the system that was given.
    fn choose_crs(&mut self, given: Option<&Crs>) -> Result<(), Problem> {
        let mut reason = None;
        for is_beside in [false, true] {
            let named = if is_beside { Crs::beside(&self.path) } else { self.header().map_or(Ok(None), Header::crs) };
            match named {
                Ok(None) => {}
                Ok(Some(crs)) => match self.check(&crs)? {
                    Ok(()) => {
                        (self.crs, self.is_crs_supplied) = (Some(crs), is_beside);
                        break;
                    }
                    Err(fault) => reason = Some(fault),
                },
                Err(fault) => reason = Some(fault),
            }
        }
        self.notices.extend(reason.map(|reason| format!("the coordinate system that it names is not used: {reason}")));
        match (given, &self.crs) {
            (Some(given), None) => {
                self.check(given)?.map_err(|fault| Problem::System(format!("--crs does not fit it: {fault}")))?;
                (self.crs, self.is_crs_supplied) = (Some(given.clone()), true);
            }
            (Some(given), Some(own)) if own.same_as(given).is_err() => {
                self.notices.push(format!("--crs does not apply, as it names a system of its own, {own}"));
            }
            _ => {}
        }
        if let Some(Err(reason)) = self.crs.as_ref().map(Crs::projection) {
            self.notices.push(format!("{LOCATION_FIELD} is [X, Y], not longitude and latitude: {reason}"));
        }
        Ok(())
    }

    /// Whether `crs` can be right for the points. The header can vouch for that, but only the points can deny it.
    fn check(&mut self, crs: &Crs) -> Result<Result<(), String>, Problem> {
        let verdict = crs.check(&self.sample[0], &self.sample[1]);
        let is_vouched_for =
            self.header_box().is_some_and(|[min, max]| crs.check(&[min[0], max[0]], &[min[1], max[1]]).is_ok());
        if verdict.is_err() || is_vouched_for || self.header().is_none() {
            return Ok(verdict);
        }
        let [xs, ys, _] = self.input.next_window()?.map(|points| points.positions()).unwrap_or_default();
        if let Input::Las(file) = &mut self.input {
            file.records.rewind();
        }
        Ok(crs.check(&xs, &ys))
    }

    /// The bounds in the header, unless a real point shows them to be wrong.
    fn header_box(&self) -> Option<[[f64; 3]; 2]> {
        let header = self.header()?;
        let [min, max] = header.bounds();
        let holds = |axis: usize| {
            let step = header.scales[axis].abs();
            self.sample[axis].iter().all(|value| (min[axis] - step..=max[axis] + step).contains(value))
        };
        (holds(0) && holds(1)).then_some([min, max])
    }

    /// Boxes that hold about equal shares of the points, in the file's own coordinates.
    pub(crate) fn rough_boxes(&self) -> Vec<[[f64; 3]; 2]> {
        let count = self.sample[0].len();
        if self.header().is_some() && count >= TELLING_SAMPLE_POINTS {
            return (0..count).map(|row| [[0, 1, 2].map(|axis| self.sample[axis][row]); 2]).collect();
        }
        let Some(real) = Bounds::of(self.sample.each_ref().map(Vec::as_slice)).corners() else { return Vec::new() };
        let width = |[min, max]: [[f64; 3]; 2]| (max[0] - min[0]).hypot(max[1] - min[1]);
        let believed = self.header_box().filter(|&all| count < 4 || width(all) <= HEADER_BOX_RATIO_MAX * width(real));
        vec![believed.unwrap_or(real)]
    }

    /// For example `LAZ 1.4, point format 6`.
    pub fn format(&self) -> String {
        match &self.input {
            Input::Las(file) => file.format(),
            Input::Table { format, .. } => (*format).to_owned(),
        }
    }

    /// That of a LAS file, with only the records that say how to read the points.
    pub fn header(&self) -> Option<&Header> {
        self.las().map(|file| &file.header)
    }

    /// The names that were given to the columns, if it is a text file.
    pub fn given_columns(&self) -> Option<&[String]> {
        self.columns.as_deref()
    }

    pub fn parts(&self) -> Parts {
        self.las().map(|file| file.parts.clone()).unwrap_or_default()
    }

    fn las(&self) -> Option<&crate::las::LasFile> {
        match &self.input {
            Input::Las(file) => Some(file),
            Input::Table { .. } => None,
        }
    }

    /// How many points the file holds. For text that does not declare them, it is an estimate, but 0 is exact.
    pub fn expected_points(&self) -> u64 {
        self.expected_points
    }

    /// The system that the points are in, if one is known and can be right for them.
    pub fn crs(&self) -> Option<&Crs> {
        self.crs.as_ref()
    }

    /// Whether the system comes from outside the file.
    pub fn is_crs_supplied(&self) -> bool {
        self.is_crs_supplied
    }

    /// What the user should be told: where the header is wrong, what is renamed, and a system that is not used.
    pub fn notices(&self) -> &[String] {
        &self.notices
    }

    /// The notices that reading the points has added.
    pub fn later_notices(&self) -> Vec<String> {
        let Input::Table { reader, .. } = &self.input else { return Vec::from_iter(self.stray_notice()) };
        reader.notices().into_iter().filter(|notice| !self.notices.contains(notice)).collect()
    }

    /// LAS and LAZ have no checksums, so points outside the header's bounds can be the only sign of damage.
    fn stray_notice(&self) -> Option<String> {
        let (header, [min, max]) = (self.header()?, self.bounds.corners()?);
        let [stated_min, stated_max] = header.bounds();
        let axis = (0..3).find(|&axis| {
            // A writer may take its bounds before it rounds the points to their scale.
            let slack = 1.5 * header.scales[axis].abs();
            min[axis] < stated_min[axis] - slack || max[axis] > stated_max[axis] + slack
        })?;
        let name = POSITION[axis];
        Some(format!(
            "some points lie outside its header's range of {name}, so the header is wrong or they are damaged"
        ))
    }

    /// The file as part of a collection in `frame`. It is refused if it is in another system, unless `convert` is set.
    pub fn placed(self, frame: &Frame, convert: bool) -> Result<Placed, Error> {
        let conversion = frame.admit(self.crs(), convert).map_err(|problem| problem.of(&self.path))?;
        Ok(Placed { scan: self, frame: frame.clone(), conversion })
    }

    /// The fields of the points, in the file's order, a window at a time. It ends at the first error.
    pub fn columns(self) -> impl Iterator<Item = Result<Columns, Error>> {
        let (path, mut input) = (self.path, Some(self.input));
        std::iter::from_fn(move || {
            let points = input.as_mut()?.next_window().transpose()?;
            input.take_if(|_| points.is_err());
            Some(points.map(Points::into_columns).map_err(|problem| problem.of(&path)))
        })
    }
}
