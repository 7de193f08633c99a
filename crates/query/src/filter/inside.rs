//! `$inside`, and the rectangle to which a filter holds two fields.

use stipple_document::{Doc, Path, Result, Value, bail};
use stipple_geo::{Point, Rect, Zone};

use super::{Comparison, Filter, Test};
use crate::coordinates::{Named, options, position_of};

const VERTICES_MAX: usize = 100_000;

const OWNER: &str = "$inside";

#[derive(Debug)]
pub struct Inside {
    /// Three for a ball, and otherwise two.
    pub(crate) fields: Vec<Path>,
    pub(crate) zone: Zone,
}

impl Inside {
    pub(super) fn parse(given: Value) -> Result<Inside> {
        let [shapes @ .., fields] = options(OWNER, given, ["rectangle", "circle", "polygon", "corridor", "fields"])?;
        let (zone, axes) = match shapes {
            [given @ Some(_), None, None, None] => (rectangle(Named::new(OWNER, "rectangle", given))?, 2),
            [None, Some(given), None, None] => circle(given)?,
            [None, None, given @ Some(_), None] => (polygon(Named::new(OWNER, "polygon", given))?, 2),
            [None, None, None, Some(given)] => (corridor(given)?, 2),
            _ => bail!(BadValue, "$inside needs exactly one of rectangle, circle, polygon and corridor"),
        };
        Ok(Inside { fields: Named::new(OWNER, "fields", fields).fields(axes)?, zone })
    }

    pub(super) fn matches(&self, doc: Doc) -> bool {
        position_of(doc, &self.fields).is_some_and(|position| self.zone.contains(position))
    }
}

fn rectangle(given: Named) -> Result<Zone> {
    match given.elements("two opposite corners", 2)?[..] {
        [one, other] => Ok(Zone::Rectangle(Rect::around([one.point()?, other.point()?]))),
        _ => bail!(BadValue, "'rectangle' of $inside needs two opposite corners"),
    }
}

fn circle(given: Value) -> Result<(Zone, usize)> {
    const OWNER: &str = "the circle of $inside";
    let [center, radius] = options(OWNER, given, ["center", "radius"])?;
    let (center, axes) = Named::new(OWNER, "center", center).position()?;
    Ok((Zone::Ball { center, radius: Named::new(OWNER, "radius", radius).length()? }, axes))
}

fn polygon(given: Named) -> Result<Zone> {
    const WANTED: &str = "an array of rings, each an array of at least 3 points";
    let (mut rings, mut count) = (Vec::new(), 0);
    for ring in given.elements(WANTED, VERTICES_MAX)? {
        // This catches a lone ring that was not put in an array, whose first point has two elements.
        ring.read(WANTED, |ring| ring.as_array()?.values().nth(2))?;
        let ring = vertices(ring)?;
        count += ring.len();
        if count > VERTICES_MAX {
            bail!(BadValue, "'polygon' of $inside can have at most {VERTICES_MAX} points");
        }
        rings.push(ring);
    }
    given.read(WANTED, |_| (count > 0).then(|| Zone::polygon(&rings)))
}

fn corridor(given: Value) -> Result<Zone> {
    const OWNER: &str = "the corridor of $inside";
    let [line, width] = options(OWNER, given, ["line", "width"])?;
    let (line, width) = (Named::new(OWNER, "line", line), Named::new(OWNER, "width", width).length()?);
    let points = vertices(line)?;
    line.read("at least 2 points", |_| (points.len() >= 2).then(|| Zone::corridor(&points, width)))
}

fn vertices(given: Named) -> Result<Vec<Point>> {
    given.elements("an array of points", VERTICES_MAX)?.into_iter().map(Named::point).collect()
}

impl Filter {
    /// An `$inside` that every match satisfies.
    pub(crate) fn inside(&self) -> Option<&Inside> {
        self.conjuncts().iter().find_map(|conjunct| match conjunct {
            Filter::Inside(inside) => Some(&**inside),
            _ => None,
        })
    }

    /// A box around every match that has one number in each of the two fields, unless that could be anywhere. Sides may
    /// be infinite.
    pub fn rectangle(&self, x: &Path, y: &Path) -> Option<Rect> {
        Some(self.bounds([x, y])).filter(|rect| *rect != Rect::EVERYWHERE)
    }

    fn bounds(&self, fields: [&Path; 2]) -> Rect {
        let common = |left: Rect, right: Rect| left.intersection(&right).unwrap_or(Rect::EMPTY);
        let on_path = |path: &Path, [least, greatest]: [f64; 2]| {
            let side = |axis: usize, bound: f64, open: f64| if fields[axis] == path { bound } else { open };
            let corner = |bound: f64, open: f64| Point { x: side(0, bound, open), y: side(1, bound, open) };
            Rect { min: corner(least, f64::NEG_INFINITY), max: corner(greatest, f64::INFINITY) }
        };
        match self {
            Filter::And(members) => members.iter().map(|member| member.bounds(fields)).fold(Rect::EVERYWHERE, common),
            Filter::Or(members) => members.iter().map(|member| member.bounds(fields)).fold(Rect::EMPTY, Rect::union),
            Filter::Inside(inside) => {
                let Rect { min, max } = inside.zone.bounds();
                common(on_path(&inside.fields[0], [min.x, max.x]), on_path(&inside.fields[1], [min.y, max.y]))
            }
            // Rounding to a double keeps the order of numbers, but may make them equal.
            Filter::Field(path, Test::Compare(comparison, operand)) => match operand.as_value().to_f64() {
                Some(bound) if !bound.is_nan() => match comparison {
                    Comparison::Eq => on_path(path, [bound, bound]),
                    Comparison::Lt | Comparison::Lte => on_path(path, [f64::NEG_INFINITY, bound]),
                    Comparison::Gt | Comparison::Gte => on_path(path, [bound, f64::INFINITY]),
                },
                _ => Rect::EVERYWHERE,
            },
            _ => Rect::EVERYWHERE,
        }
    }
}
