//! The options that say how to read a file, which `load` and `info` share.

use anyhow::{Result, ensure};
use stipple_client::SeriesFields;
use stipple_formats::places::{DateForm, Encoding, Options as PlaceOptions, TimeZone, encoding_named, zone_named};
use stipple_formats::{Crs, Options};

use super::readings;

/// What a file may not say of itself.
#[derive(Debug, clap::Args)]
pub struct Hints {
    /// The coordinate system of files that name none: an EPSG code such as EPSG:2154, WKT, a PROJ string or a .prj file
    #[arg(long, value_parser = Crs::from_argument)]
    crs: Option<Crs>,
    /// The names of the columns of text files, such as X,Y,Z,Intensity
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    columns: Option<Vec<String>>,
    /// For places: the columns of the longitude and the latitude (or X and Y), or the one of a geometry, or `none`
    #[arg(long, value_delimiter = ',', value_name = "X,Y")]
    coordinates: Option<Vec<String>>,
    /// For places: the columns that stay text, even if they look like numbers
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    text: Vec<String>,
    /// For places: the encoding of a file that is not UTF-8, such as 1252 or Shift_JIS
    #[arg(long, value_parser = encoding_named)]
    encoding: Option<&'static Encoding>,
    /// For places: the field of the geometry [default: that of the collection's 2dsphere index, else location]
    #[arg(long, value_name = "FIELD")]
    geometry_field: Option<String>,
    /// For places: the file to take from a zip archive that holds several
    #[arg(long, value_name = "NAME")]
    layer: Option<String>,
    /// For readings, which go into a time series: the column of their times, or those of the date and the time of day
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    time_field: Vec<String>,
    /// For readings: the columns that tell the series apart, such as the sensor's name
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    meta_field: Vec<String>,
    /// For tables: dmy, mdy or ymd; or for times of readings that are numbers, seconds, milliseconds or excel
    #[arg(long, value_name = "FORM")]
    dates: Option<DateForm>,
    /// For tables: the zone of times that name none, such as Europe/Paris or +01:00 [default: UTC]
    #[arg(long, value_parser = zone_named, allow_hyphen_values = true, value_name = "ZONE")]
    timezone: Option<TimeZone>,
}

impl Hints {
    pub fn for_places(&self) -> Result<PlaceOptions> {
        self.for_rows(None)
    }

    /// `series` are the collection's fields, if it is a time series.
    pub(super) fn for_rows(&self, series: Option<&SeriesFields>) -> Result<PlaceOptions> {
        ensure!(self.coordinates.as_ref().is_none_or(|names| names.len() <= 2), "--coordinates takes one name or two");
        Ok(PlaceOptions {
            crs: self.crs.clone(),
            encoding: self.encoding,
            columns: self.columns.clone(),
            coordinates: self.coordinates.clone().map(|names| if names == ["none"] { Vec::new() } else { names }),
            texts: self.text.clone(),
            geometry_field: self.geometry_field.clone(),
            layer: self.layer.clone(),
            dates: self.dates,
            zone: self.timezone.clone(),
            readings: readings::of(&self.time_field, &self.meta_field, series)?,
        })
    }

    pub fn for_clouds(self) -> Result<Options> {
        let Hints { crs, columns, coordinates, text, encoding, geometry_field, layer, .. } = self;
        ensure!(
            self.time_field.is_empty() && self.dates.is_none() && self.timezone.is_none(),
            "--time-field, --dates and --timezone are for tables of places or readings, not for point clouds"
        );
        ensure!(
            coordinates.is_none() && text.is_empty() && encoding.is_none() && geometry_field.or(layer).is_none(),
            "--coordinates, --text, --encoding, --geometry-field and --layer are for places, not for point clouds"
        );
        Ok(Options { crs, columns })
    }
}
