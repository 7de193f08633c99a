//! From BSON to a [`Projection`]. `{a: {b: 1}}` is another way to write `{"a.b": 1}`.

use stipple_document::{Doc, Kind, Path, Result, Value, Writer, bail};

use super::{Computation, Listing, Projection};
use crate::expr::{Window, meta, nearest_long};
use crate::path_tree::Collision;
use crate::{Expr, Filter, Scope, field_path};

struct Parser<'a> {
    projection: Projection,
    scope: &'a Scope,
    /// The filter of a `find` or a `findAndModify`, which alone have `$`, `$elemMatch` and the short `$slice`.
    filter: Option<&'a Filter>,
    /// Settled by the first field that can belong to only one kind of projection.
    inclusive: Option<bool>,
    keeps_id: Option<bool>,
    has_slice: bool,
    has_element_match: bool,
    has_meta: bool,
}

impl Projection {
    /// Reads `$project`. An empty one keeps everything.
    pub fn parse(given: Doc, scope: &Scope) -> Result<Projection> {
        scope.syntax_first(|scope| Parser::parse(given, None, scope))
    }

    /// Reads the projection of `find` or `findAndModify`. `$` stands for the element that `filter` matches.
    pub fn parse_find(given: Doc, filter: &Filter, scope: &Scope) -> Result<Projection> {
        scope.syntax_first(|scope| Parser::parse(given, Some(filter), scope))
    }

    /// Reads `$addFields`.
    pub(crate) fn adding(given: Doc, scope: &Scope) -> Result<Projection> {
        let read = |parse: &dyn Fn(Value) -> Result<Expr>| {
            let mut projection = Projection::new();
            projection.add_each("", given, parse).map(|()| projection)
        };
        // A fault of the paths comes before any of an expression.
        let parsed = scope.syntax_first(|scope| read(&|value| Expr::parse(value, scope)));
        parsed.or_else(|error| read(&|_| Ok(Expr::Missing)).and(Err(error)))
    }

    fn add_each(&mut self, outer: &str, given: Doc, parse: &dyn Fn(Value) -> Result<Expr>) -> Result<()> {
        for (name, value) in given.fields() {
            let path = joined(outer, name);
            if !outer.is_empty() && name.contains('.') {
                bail!(40183, "'{name}' cannot be dotted inside the document of '{outer}'");
            }
            field_path::check(&path)?;
            let names = value.as_doc().unwrap_or(Doc::EMPTY).iter().map(|(name, _)| name);
            match (names.clone().any(|name| name.starts_with(b"$")), names.count()) {
                (true, 2..) => bail!(40181, "an operator must be the only field of its document, unlike at '{path}'"),
                (false, 1..) => self.add_each(&path, Doc::trusted(value.bytes), parse)?,
                _ => self.compute(&path, Computation::Expr(parse(value)?))?,
            }
        }
        Ok(())
    }

    pub(crate) fn dropping<'a>(paths: impl IntoIterator<Item = &'a str>) -> Result<Projection> {
        let mut projection = Projection::new();
        for path in paths {
            check_no_inner_position(path)?;
            if path.ends_with(".$") {
                bail!(31324, "only find and findAndModify can project '{path}'");
            }
            field_path::check(path)?;
            projection.list(path, Listing::Flagged)?;
        }
        Ok(projection)
    }

    /// Drops what a nearest search has noted for `$meta`.
    pub(crate) fn dropping_notes() -> Projection {
        let mut projection = Projection::new();
        projection.list(meta::NOTES, Listing::Flagged).expect("there is no other path");
        projection
    }

    fn list(&mut self, path: &str, listing: Listing) -> Result<()> {
        match self.listed.insert(path, listing) {
            Ok(()) => Ok(()),
            Err(Collision::Below) => {
                bail!(31249, "path collision at '{path}': a field that holds it is also projected")
            }
            Err(Collision::SameOrAbove) => bail!(31250, "path collision at '{path}': it is projected twice"),
        }
    }

    fn compute(&mut self, path: &str, computation: Computation) -> Result<()> {
        if self.computed.insert(path, computation).is_err() {
            bail!(40176, "'{path}' conflicts with another field that is being set");
        }
        Ok(())
    }
}

fn check_no_inner_position(dotted: &str) -> Result<()> {
    if dotted.contains(".$.") {
        bail!(31394, "the positional '$' can only end a path, unlike in '{dotted}'");
    }
    Ok(())
}

fn joined(outer: &str, name: &str) -> String {
    if outer.is_empty() { name.to_owned() } else { format!("{outer}.{name}") }
}

impl<'a> Parser<'a> {
    fn parse(given: Doc, filter: Option<&'a Filter>, scope: &'a Scope) -> Result<Projection> {
        let mut parser = Parser {
            projection: Projection::new(),
            scope,
            filter,
            inclusive: None,
            keeps_id: None,
            has_slice: false,
            has_element_match: false,
            has_meta: false,
        };
        given.fields().try_for_each(|(name, value)| parser.field("", name, value))?;
        let Parser { mut projection, keeps_id, .. } = parser;
        let includes_by_default =
            !parser.has_slice && (parser.has_element_match || parser.has_meta && filter.is_none());
        projection.inclusive = parser.inclusive.unwrap_or(keeps_id == Some(true) || includes_by_default);
        if keeps_id.is_some_and(|keeps| keeps != projection.inclusive) {
            projection.listed.replace("_id", Listing::Opposed);
        } else if projection.inclusive && projection.listed.get(b"_id").is_none() {
            projection.list("_id", Listing::Flagged)?;
        }
        if projection.inclusive && meta::has_notes(scope) {
            projection.list(meta::NOTES, Listing::Flagged)?;
        }
        projection.computed.order_like(&projection.listed);
        Ok(projection)
    }

    fn field(&mut self, outer: &str, name: &str, value: Value) -> Result<()> {
        check_no_inner_position(name)?;
        let (name, is_positional) = name.strip_suffix(".$").map_or((name, false), |name| (name, true));
        let is_flag = value.kind.is_number() || value.kind == Kind::Bool;
        match is_positional {
            true if self.filter.is_none() => {
                bail!(31324, "only find and findAndModify can project '{name}.$'")
            }
            true if value.kind == Kind::Document => bail!(31271, "'{name}.$' takes 1 or true, not a document"),
            true if !is_flag => bail!(31308, "'{name}.$' takes 1 or true, not {value}"),
            true if !value.is_truthy() => bail!(31395, "'{name}.$' cannot be excluded"),
            true if name.is_empty() => bail!(5392900, "the positional '$' needs a path before it"),
            _ if value.as_doc().is_some_and(Doc::is_empty) => bail!(51270, "the projection of '{name}' is empty"),
            _ => field_path::check(name)?,
        }
        let path = &joined(outer, name);
        field_path::check_depth(path)?;
        match value.as_doc() {
            Some(inner) => self.document(path, inner),
            None if is_flag => {
                is_positional.then(|| self.position(path)).transpose()?;
                self.projection.list(path, Listing::Flagged)?;
                match (path == "_id" && !is_positional, value.is_truthy()) {
                    (true, keeps) => self.keeps_id = Some(keeps),
                    (_, true) if !self.can_be(true) => bail!(31253, "cannot include '{path}' while excluding fields"),
                    (_, false) if !self.can_be(false) => bail!(31254, "cannot exclude '{path}' while including fields"),
                    _ => {}
                }
                Ok(())
            }
            None => {
                self.computed(path, Computation::Expr(Expr::parse(value, self.scope)?))?;
                if self.can_be(true) { Ok(()) } else { bail!(31310, "cannot compute '{path}' while excluding fields") }
            }
        }
    }

    fn can_be(&mut self, inclusive: bool) -> bool {
        *self.inclusive.get_or_insert(inclusive) == inclusive
    }

    fn computed(&mut self, path: &str, computation: Computation) -> Result<()> {
        self.projection.list(path, Listing::Computed)?;
        self.projection.compute(path, computation)
    }

    fn document(&mut self, path: &str, given: Doc) -> Result<()> {
        let mut fields = given.fields();
        let (name, operand) = match (fields.next(), fields.next()) {
            (Some((name, operand)), None) if field_path::check_name(name).is_err() && name.starts_with('$') => {
                (name, operand)
            }
            _ if self.projection.listed.meets_leaf(path) => return self.projection.list(path, Listing::Flagged),
            _ => return given.fields().try_for_each(|(name, value)| self.field(path, name, value)),
        };
        match name {
            "$elemMatch" if self.filter.is_some() => return self.element_match(path, given, operand),
            // What does not work as the short form is read as the expression.
            "$slice"
                if self.filter.is_some()
                    && let Some(window) = window(operand)
                    && self.projection.list(path, Listing::Kept).is_ok() =>
            {
                self.has_slice = true;
                let is_new = self.projection.slices.insert(path, window).is_ok();
                assert!(is_new, "the path was new to the listing");
                return Ok(());
            }
            _ if name != "$elemMatch" && !Expr::is_operator(name) => {
                bail!(31325, "expression operator {name} is unknown or not supported")
            }
            _ => {}
        }
        self.has_meta |= name == "$meta";
        if !matches!(name, "$meta" | "$elemMatch") && !self.can_be(true) {
            bail!(31252, "cannot compute '{path}' while excluding fields");
        }
        self.computed(path, Computation::Expr(Expr::parse(given.as_value(), self.scope)?))
    }

    fn element_match(&mut self, path: &str, given: Doc, operand: Value) -> Result<()> {
        match operand.kind {
            Kind::Document if path.contains('.') => bail!(31275, "$elemMatch cannot project the nested field '{path}'"),
            Kind::Document if self.projection.position.is_some() => {
                bail!(31255, "a projection cannot have both '$' and $elemMatch")
            }
            Kind::Document => self.has_element_match = true,
            _ => bail!(31274, "$elemMatch needs a document, not {operand}"),
        }
        let mut query = Writer::new();
        query.put(path, given);
        let filter = Filter::parse(query.finish().as_doc(), self.scope)?;
        self.computed(path, Computation::FirstMatch(filter))
    }

    fn position(&mut self, path: &str) -> Result<()> {
        match self.filter {
            _ if self.projection.position.is_some() => bail!(31276, "a projection can have only one positional '$'"),
            _ if self.has_element_match => bail!(31256, "a projection cannot have both $elemMatch and '$'"),
            filter => self.projection.position = filter.map(|filter| Box::new((Path::new(path), filter.clone()))),
        }
        Ok(())
    }
}

/// A count, or a start and a positive count.
fn window(given: Value) -> Option<Window> {
    let number = |value| Some(nearest_long(value)?.clamp(i32::MIN.into(), i32::MAX.into()) as i32);
    let Some(pair) = given.as_array() else { return number(given).map(Window::end) };
    match pair.values().take(3).map(number).collect::<Option<Vec<_>>>()?[..] {
        [start, count] if count > 0 => Some(Window { start, count: count as usize }),
        _ => None,
    }
}
