//! Whether one filter's matches all match another, as far as their forms show. A nearest search may use a partial index
//! only then.

use stipple_document::{Value, order};
use stipple_geo::Region;

use super::{Comparison, Filter, Test};

impl Filter {
    /// False whenever it is in doubt.
    pub(crate) fn implies(&self, wider: &Filter) -> bool {
        match (self, wider) {
            (_, Filter::And(all)) => all.iter().all(|wider| self.implies(wider)),
            (Filter::Or(any), _) => any.iter().all(|own| own.implies(wider)),
            (Filter::And(all), _) if all.iter().any(|own| own.implies(wider)) => true,
            (Filter::Field(path, Test::In(set)), _) => {
                let equality =
                    |value: Value| Filter::Field(path.clone(), Test::Compare(Comparison::Eq, value.to_buf()));
                set.iter().all(|value| equality(value).implies(wider))
            }
            (_, Filter::Or(any)) => any.iter().any(|wider| self.implies(wider)),
            (Filter::Field(path, test), Filter::Field(other, wider)) => path == other && test.implies(wider),
            (Filter::Not(inner), Filter::Field(other, Test::Exists)) => {
                matches!(&**inner, Filter::Field(path, test) if path == other && test.accepts(None) == Ok(true))
            }
            _ => false,
        }
    }
}

impl Test {
    fn implies(&self, wider: &Test) -> bool {
        use Comparison::{Eq, Gt, Gte, Lt, Lte};
        match (self, wider) {
            (_, Test::Exists) => self.accepts(None) == Ok(false),
            (Test::Compare(Eq, own), Test::Compare(..) | Test::In(_)) => {
                wider.accepts(Some(own.as_value())) == Ok(true)
            }
            (Test::Compare(own @ (Gt | Gte), start), Test::Compare(Gt | Gte, limit))
            | (Test::Compare(own @ (Lt | Lte), start), Test::Compare(Lt | Lte, limit)) => {
                let (start, limit) = (start.as_value(), limit.as_value());
                order::rank(start.kind) == order::rank(limit.kind)
                    && (wider.accepts(Some(start)) == Ok(true) || matches!(own, Gt | Lt) && order::equal(start, limit))
            }
            (Test::Type(own), Test::Type(wider)) => own.iter().all(|kind| wider.contains(kind)),
            (Test::Within(own), Test::Within(wider)) if own == wider => true,
            (
                Test::Within(Region::Covering(own)),
                Test::Within(wider @ (Region::Covering(_) | Region::Circle { .. })),
            ) => wider.selects(own),
            _ => false,
        }
    }
}
