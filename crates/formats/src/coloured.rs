//! A file's points held in memory, with only what every scan can give: a position, a colour and a location.

use stipple_document::columns::Column;

use crate::names::POSITION;
use crate::{Error, LOCATION_FIELD, Placed};

#[derive(Clone, Copy, Debug)]
pub struct ColouredPoint {
    pub position: [f64; 3],
    /// From 0 to 255.
    pub colour: [i32; 3],
    pub location: [f64; 2],
}

impl Placed {
    /// The first `points_max` points, in the file's order. `note` is told if their colour had to be made up.
    pub fn coloured_points(self, points_max: usize, note: impl Fn(&str)) -> Result<Vec<ColouredPoint>, Error> {
        let (mut points, mut intensities) = (Vec::new(), Vec::new());
        for window in self.windows()? {
            let columns = window?.columns();
            let integers = |name| -> Vec<i32> {
                let values = columns.get(name).and_then(Column::to_doubles).unwrap_or_default();
                values.iter().map(|&value| i32::from(value as u16)).collect()
            };
            let Some(Column::Array(location)) = columns.get(LOCATION_FIELD) else {
                unreachable!("a point has a location")
            };
            let location = [0, 1].map(|axis| doubles(location.get(axis)));
            let position = POSITION.map(|name| doubles(columns.get(name)));
            let colour = ["Red", "Green", "Blue"].map(integers);
            intensities.extend(integers("Intensity"));
            points.extend((0..location[0].len().min(points_max - points.len())).map(|row| ColouredPoint {
                position: position.map(|values| values[row]),
                colour: colour.each_ref().map(|values| values.get(row).copied().unwrap_or(0)),
                location: location.map(|values| values[row]),
            }));
            if points.len() == points_max {
                break;
            }
        }
        if points.iter().all(|point| point.colour == [0; 3]) {
            note("it has no colour, so its intensity is used as a grey");
            paint_grey(&mut points, &intensities);
        } else {
            narrow_colours(&mut points);
        }
        Ok(points)
    }
}

fn doubles(column: Option<&Column>) -> &[f64] {
    let Some(Column::Double(values)) = column else { unreachable!("a coordinate is a double") };
    values
}

/// LAS asks for 16-bit colour, but many files hold 8-bit values, and only the values tell which.
fn narrow_colours(points: &mut [ColouredPoint]) {
    if points.iter().flat_map(|point| point.colour).any(|channel| channel > 255) {
        points.iter_mut().for_each(|point| point.colour = point.colour.map(|channel| channel >> 8));
    }
}

fn paint_grey(points: &mut [ColouredPoint], intensities: &[i32]) {
    let brightest = intensities.iter().copied().fold(1, i32::max);
    points.iter_mut().zip(intensities).for_each(|(point, intensity)| point.colour = [intensity * 255 / brightest; 3]);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colours_end_up_between_0_and_255() {
        let last_red = |count, repaint: &dyn Fn(&mut [ColouredPoint])| {
            let point = |at| ColouredPoint { position: [0.0; 3], colour: [at; 3], location: [0.0; 2] };
            let mut points: Vec<_> = (0..count).map(point).collect();
            repaint(&mut points);
            points.last().unwrap().colour[0]
        };
        assert_eq!(last_red(256, &narrow_colours), 255);
        assert_eq!(last_red(65_536, &narrow_colours), 255);
        assert_eq!(last_red(2, &|points| paint_grey(points, &[4000, 2000])), 127);
        assert_eq!(last_red(2, &|points| paint_grey(points, &[0, 0])), 0);
    }
}
