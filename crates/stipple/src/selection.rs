//! The arguments that choose documents: a filter as JSON, shortcuts for regions, and an even sample.

use anyhow::{Context, Result, bail, ensure};
use bson::{Bson, Document, doc};
use futures_util::TryStreamExt;
use stipple_client::{Collection, Region};

/// A document must meet every condition that is given.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Selection (regions are in the units of X, Y and Z)")]
pub struct Selection {
    /// A MongoDB filter, as extended JSON
    #[arg(long, value_name = "JSON", value_parser = parse_object)]
    filter: Option<Document>,
    /// Inside a rectangle, from its least corner to its greatest
    #[arg(long, value_name = "X0,Y0,X1,Y1", allow_hyphen_values = true, value_parser = parse_rectangle)]
    rectangle: Option<Region>,
    /// Inside a circle, or a ball
    #[arg(long, value_name = "X,Y[,Z],RADIUS", allow_hyphen_values = true, value_parser = parse_circle)]
    circle: Option<Region>,
    /// Inside a ring [[X,Y],...], or a ring with holes [RING,HOLE,...]
    #[arg(long, value_name = "JSON", value_parser = parse_polygon)]
    polygon: Option<Region>,
    /// Along a line [[X,Y],...]
    #[arg(long, value_name = "JSON", requires = "width", value_parser = parse_line)]
    corridor: Option<Line>,
    /// The full width of the corridor
    #[arg(long, requires = "corridor", value_parser = parse_number)]
    width: Option<f64>,
    /// An even sample of at most this many points
    #[arg(long, value_name = "POINTS", value_parser = clap::value_parser!(i64).range(1..))]
    thin: Option<i64>,
}

/// A name of its own keeps clap from taking each vertex for an argument.
type Line = Vec<[f64; 2]>;

impl Selection {
    /// Empty if no condition is given.
    pub fn filter(&self) -> Document {
        all_of(self.regions().map(|region| region.filter()).chain(self.filter.clone()))
    }

    pub fn has_region(&self) -> bool {
        self.regions().next().is_some()
    }

    fn regions(&self) -> impl Iterator<Item = Region> {
        let corridor = self.corridor.clone().zip(self.width).map(|(line, width)| Region::corridor(line, width));
        [self.rectangle.clone(), self.circle.clone(), self.polygon.clone(), corridor].into_iter().flatten()
    }

    pub fn budget(&self) -> Option<u64> {
        self.thin.map(i64::unsigned_abs)
    }

    /// The first stages of a pipeline over the selected documents that match `also`.
    pub fn stages(&self, also: Document) -> Vec<Document> {
        let filter = all_of([self.filter(), also]);
        let matching = (!filter.is_empty()).then(|| doc! {"$match": filter});
        matching.into_iter().chain(self.thin.map(|budget| doc! {"$thin": {"budget": budget}})).collect()
    }
}

/// Regions and `--nearest` go by `X` and `Y`. Among documents that have neither, they would find nothing without a word.
pub async fn require_coordinates(collection: &Collection) -> Result<()> {
    let has = async |filter: Document| {
        let pipeline = [doc! {"$match": filter}, doc! {"$limit": 1}, doc! {"$project": {"_id": 1}}];
        anyhow::Ok(collection.aggregate(pipeline).try_next().await?.is_some())
    };
    if has(doc! {"X": {"$type": "number"}, "Y": {"$type": "number"}}).await? || !has(doc! {}).await? {
        return Ok(());
    }
    let refusal = format!("regions and --nearest go by X and Y, which no document of {} has", collection.namespace());
    let Some(field) = collection.sphere_fields().await?.into_iter().next() else { bail!(refusal) };
    let point = r#"{"type": "Point", "coordinates": [LONGITUDE, LATITUDE]}"#;
    bail!(
        r#"{refusal}; places take a filter with $geoWithin or $near, such as '{{{field:?}: {{"$near": {{"$geometry": {point}, "$maxDistance": METRES}}}}}}'"#
    )
}

/// The filter of the documents that match all of these.
pub fn all_of(filters: impl IntoIterator<Item = Document>) -> Document {
    let mut filters: Vec<_> = filters.into_iter().filter(|filter| !filter.is_empty()).collect();
    if filters.len() > 1 {
        doc! {"$and": filters}
    } else {
        filters.pop().unwrap_or_default()
    }
}

/// Reads extended JSON, relaxed or canonical.
pub fn parse_json(text: &str) -> Result<Bson> {
    match serde_json::from_str::<serde_json::Value>(text) {
        Ok(json) => Ok(json.try_into()?),
        Err(error) => bail!(r#"{error}; JSON quotes its names, as in '{{"Z": {{"$gt": 100}}}}'"#),
    }
}

/// Reads finite numbers with commas between them.
pub fn parse_numbers(text: &str) -> Result<Vec<f64>> {
    text.split(',').map(parse_number).collect()
}

fn parse_number(text: &str) -> Result<f64> {
    let number = text.trim().parse().ok().filter(|number: &f64| number.is_finite());
    number.with_context(|| format!("{text:?} is not a number"))
}

pub fn parse_object(text: &str) -> Result<Document> {
    let Bson::Document(object) = parse_json(text)? else { bail!("expected a JSON object") };
    Ok(object)
}

fn parse_rectangle(text: &str) -> Result<Region> {
    let [x0, y0, x1, y1] = parse_numbers(text)?[..] else { bail!("expected four numbers") };
    ensure!(x0 <= x1 && y0 <= y1, "X0 and Y0 must not be greater than X1 and Y1");
    Ok(Region::rectangle([x0, y0], [x1, y1]))
}

fn parse_circle(text: &str) -> Result<Region> {
    match parse_numbers(text)?[..] {
        [x, y, radius] => Ok(Region::circle([x, y], radius)),
        [x, y, z, radius] => Ok(Region::ball([x, y, z], radius)),
        _ => bail!("expected three or four numbers"),
    }
}

fn parse_line(text: &str) -> Result<Line> {
    serde_json::from_str(text).context("expected [[X,Y],...]")
}

fn parse_polygon(text: &str) -> Result<Region> {
    let rings = parse_line(text).map(|ring| vec![ring]).or_else(|_| serde_json::from_str(text));
    let mut rings = rings.unwrap_or_default().into_iter();
    let outline = rings.next().context("expected [[X,Y],...], or a list of such rings")?;
    Ok(Region::polygon_with_holes(outline, rings))
}
