//! Reshaping documents: the projection of `find`, `$project`, `$addFields` and `$unset`.
//!
//! Each is at most two passes. The first keeps or drops stored fields, and the second adds computed ones.

use stipple_document::{Code, Doc, DocBuf, Error, Kind, Path, Result, Value, ValueBuf, Writer, bail};

use crate::path_tree::{Collision, Node, PathTree};
use crate::{Expr, Scope, check_built_bytes, field_path};

#[derive(Clone, Debug)]
pub struct Projection {
    /// Whether the listed fields are the ones kept. Otherwise they are the ones dropped.
    inclusive: bool,
    listed: PathTree<Listing>,
    computed: PathTree<Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Listing {
    Stored,
    Computed,
}

impl Projection {
    fn new(inclusive: bool) -> Projection {
        Projection { inclusive, listed: PathTree::new(), computed: PathTree::new() }
    }

    /// Reads the projection of `find` or `$project`. An empty one keeps everything.
    pub fn parse(given: Doc, scope: &Scope) -> Result<Projection> {
        let mut projection = Projection::new(false);
        let (mut inclusive, mut keeps_id) = (None, None);
        leaves("", given, &mut |path, value| {
            let is_flag = value.kind.is_number() || value.kind == Kind::Bool;
            let includes = !is_flag || value.is_truthy();
            if is_flag && path == "_id" {
                keeps_id = Some(includes);
                return Ok(());
            }
            match (*inclusive.get_or_insert(includes), includes) {
                _ if value.as_doc().is_some_and(Doc::is_empty) => bail!(51270, "the projection of '{path}' is empty"),
                (true, false) => bail!(31254, "cannot exclude '{path}' in a projection that includes fields"),
                (false, true) if is_flag => {
                    bail!(31253, "cannot include '{path}' in a projection that excludes fields")
                }
                (false, true) if value.kind == Kind::Document => {
                    bail!(31252, "cannot compute '{path}' while excluding fields")
                }
                (false, true) => bail!(31310, "cannot compute '{path}' while excluding fields"),
                _ if is_flag => projection.list(path, Listing::Stored),
                _ => {
                    projection.list(path, Listing::Computed)?;
                    projection.compute(path, value, scope).map_err(|error| match error.code {
                        Code::InvalidPipelineOperator => Error { code: Code(31325), ..error },
                        _ => error,
                    })
                }
            }
        })?;
        projection.inclusive = inclusive.or(keeps_id).unwrap_or(false);
        let id_by_default = projection.inclusive && projection.listed.get(b"_id").is_none();
        if keeps_id.map_or(id_by_default, |keeps| keeps == projection.inclusive) {
            projection.list("_id", Listing::Stored)?;
        }
        Ok(projection)
    }

    /// Reads `$addFields`.
    pub fn adding(given: Doc, scope: &Scope) -> Result<Projection> {
        let mut projection = Projection::new(false);
        leaves("", given, &mut |path, value| projection.compute(path, value, scope))?;
        Ok(projection)
    }

    pub(crate) fn dropping<'a>(paths: impl IntoIterator<Item = &'a str>) -> Result<Projection> {
        let mut projection = Projection::new(false);
        for path in paths {
            field_path::check(path)?;
            projection.list(path, Listing::Stored)?;
        }
        Ok(projection)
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

    fn compute(&mut self, path: &str, value: Value, scope: &Scope) -> Result<()> {
        if self.computed.insert(path, Expr::parse(value, scope)?).is_err() {
            bail!(40176, "'{path}' conflicts with another field that is being set");
        }
        Ok(())
    }

    /// Whether the result is the same without the top-level fields that [`Projection::keeps`] refuses.
    pub(crate) fn only_selects(&self) -> bool {
        self.computed.is_empty()
    }

    /// Whether dropping those fields is all that it does.
    pub(crate) fn only_drops_fields(&self) -> bool {
        self.only_selects() && self.listed.children().all(|(_, node)| matches!(node, Node::Leaf(_)))
    }

    /// Whether any of a top-level field is in the result.
    pub(crate) fn keeps(&self, name: &[u8]) -> bool {
        match self.listed.get(name) {
            None => !self.inclusive,
            Some(Node::Leaf(_)) => self.inclusive,
            Some(Node::Branch(_)) => true,
        }
    }

    pub(crate) fn computed_names(&self) -> impl Iterator<Item = &str> {
        self.computed.children().map(|(name, _)| name)
    }

    /// An expression over the input that gives what the path does in the result, if there is a plain one.
    pub(crate) fn source(&self, path: &Path) -> Option<Expr> {
        let (name, rest) = field_path::split(path.as_str());
        match (self.computed.get(name.as_bytes()), self.listed.get(name.as_bytes())) {
            (Some(Node::Leaf(expr)), _) if rest.is_none() => Some(expr.clone()),
            (Some(_), _) | (_, Some(Node::Branch(_))) => None,
            _ => Some(if self.keeps(name.as_bytes()) { Expr::Field(path.clone()) } else { Expr::Missing }),
        }
    }

    pub fn apply(&self, doc: Doc) -> Result<DocBuf> {
        let selected = (self.inclusive || self.computed.is_empty()).then(|| {
            let mut out = Writer::new();
            self.select(&self.listed, Some(&self.computed), doc, &mut out);
            out.finish()
        });
        let result = match selected {
            Some(selected) if self.computed.is_empty() => return Ok(selected),
            _ => add(&self.computed, selected.as_ref().map_or(doc, DocBuf::as_doc), doc)?,
        };
        // Each stage could otherwise deepen its input, past what later recursion can bear.
        Doc::storable(result.as_bytes())?;
        Ok(result)
    }

    fn select(&self, listed: &PathTree<Listing>, computed: Option<&PathTree<Expr>>, doc: Doc, out: &mut Writer) {
        for (name, value) in doc {
            match listed.get(name) {
                None if !self.inclusive => _ = out.put(name, value),
                Some(Node::Leaf(Listing::Stored)) if self.inclusive => _ = out.put(name, value),
                Some(Node::Branch(listed)) => {
                    let computed = match computed.and_then(|computed| computed.get(name)) {
                        Some(Node::Branch(computed)) => Some(computed),
                        _ => None,
                    };
                    if let Some(value) = self.select_within(listed, computed, value) {
                        out.put(name, value);
                    }
                }
                _ => {}
            }
        }
    }

    fn select_within(
        &self,
        listed: &PathTree<Listing>,
        computed: Option<&PathTree<Expr>>,
        value: Value,
    ) -> Option<ValueBuf> {
        // A plain value holds the place of the document that the second pass will put there.
        let Some(inner) = value.as_container() else {
            return (!self.inclusive || computed.is_some()).then(|| value.to_buf());
        };
        let mut out = Writer::new();
        if value.kind == Kind::Document {
            self.select(listed, computed, inner, &mut out);
            return Some(out.finish().into());
        }
        inner
            .values()
            .filter_map(|element| self.select_within(listed, computed, element))
            .for_each(|kept| _ = out.push(kept));
        Some(out.finish_array())
    }
}

/// Visits each dotted path with its value. `{a: {b: 1}}` is another way to write `{"a.b": 1}`.
fn leaves(outer: &str, given: Doc, visit: &mut impl FnMut(&str, Value) -> Result<()>) -> Result<()> {
    for (name, value) in given.fields() {
        if name.ends_with(".$") {
            return Err(Error::unsupported(format_args!("the positional projection '{name}'")));
        }
        let joined;
        let path = if outer.is_empty() {
            name
        } else {
            joined = format!("{outer}.{name}");
            &joined
        };
        field_path::check(path)?;
        match value.as_doc().filter(|inner| inner.iter().next().is_some_and(|(first, _)| !first.starts_with(b"$"))) {
            Some(inner) => leaves(path, inner, visit)?,
            None => visit(path, value)?,
        }
    }
    Ok(())
}

/// A computed field takes the place of a stored one of its name, or else goes last.
fn add(computed: &PathTree<Expr>, doc: Doc, root: Doc) -> Result<DocBuf> {
    let mut out = Writer::new();
    computed.join(doc, |name, current, node| {
        match node {
            None => current.into_iter().for_each(|value| _ = out.put(name, value)),
            Some(Node::Leaf(expr)) => {
                expr.evaluate(root)?.value().into_iter().for_each(|value| _ = out.put(name, value))
            }
            Some(Node::Branch(inner)) => _ = out.put(name, add_within(inner, current.unwrap_or(Value::NULL), root)?),
        }
        check_built_bytes(out.written_bytes())
    })?;
    Ok(out.finish())
}

fn add_within(computed: &PathTree<Expr>, value: Value, root: Doc) -> Result<ValueBuf> {
    let Some(array) = value.as_array() else {
        return add(computed, value.as_doc().unwrap_or(Doc::EMPTY), root).map(ValueBuf::from);
    };
    let mut out = Writer::new();
    for element in array.values() {
        check_built_bytes(out.push(add_within(computed, element, root)?).written_bytes())?;
    }
    Ok(out.finish_array())
}
