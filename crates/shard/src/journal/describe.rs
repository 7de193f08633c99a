//! An update's `updateDescription`: the fields to set and to remove so that the old document becomes the new one.
//!
//! It comes from comparing the two, and so is right whatever the update was. The paths that the update named decide
//! only how deep the comparison goes, so that a field which was set whole is reported whole.

use std::collections::HashMap;

use stipple_document::{Doc, Kind, Value, Writer};

/// More paths than this are not worth their room in the log.
const PATHS_MAX: usize = 32;

/// The paths below the top level that a document of update operators names. An array that grows has a `*` after it.
pub fn named_paths(update: Doc) -> Vec<String> {
    let mut paths = Vec::new();
    for (operator, operands) in update.fields() {
        for (path, operand) in operands.as_doc().unwrap_or(Doc::EMPTY).fields() {
            // MongoDB too reports an array whole after `$[]`.
            let path = path.split_once(".$[]").map_or(path, |(array, _)| array);
            let appends = matches!(operator, "$push" | "$addToSet");
            paths.push(if appends { format!("{path}.*") } else { path.to_owned() });
            paths.extend(operand.as_str().filter(|_| operator == "$rename").map(str::to_owned));
        }
    }
    paths.retain(|path| path.contains('.'));
    paths.truncate(PATHS_MAX);
    paths
}

/// `paths` is an array of what [`named_paths`] gave.
pub fn describe(before: Doc, after: Doc, paths: Doc, description: &mut Writer) {
    let tails: Vec<&str> = paths.values().filter_map(Value::as_str).collect();
    let mut removed = Vec::new();
    compare(before, after, "", &tails, description.open_doc("updatedFields"), &mut removed);
    removed.iter().fold(description.close().open_array("removedFields"), Writer::push).close();
    description.open_array("truncatedArrays").close();
}

fn compare(before: Doc, after: Doc, prefix: &str, tails: &[&str], updated: &mut Writer, removed: &mut Vec<String>) {
    // Fields mostly keep their places, so the map is made only of those that follow the first which does not.
    let (mut olds, mut others) = (before.fields().peekable(), HashMap::new());
    for (name, new) in after.fields() {
        let old = olds.next_if(|(old_name, _)| *old_name == name).map(|(_, old)| old).or_else(|| {
            others.extend(olds.by_ref());
            others.remove(name)
        });
        if old == Some(new) {
            continue;
        }
        let leads_here = |head: &str| head == name || head.starts_with('$') || head == "*";
        let below = tails.iter().filter_map(|tail| tail.split_once('.')).filter(|(head, _)| leads_here(head));
        let below: Vec<&str> = below.map(|(_, tail)| tail).collect();
        match old.and_then(|old| parts(old, new, &below)) {
            Some((old, new)) => compare(old, new, &format!("{prefix}{name}."), &below, updated, removed),
            None if prefix.is_empty() => _ = updated.put(name, new),
            None => _ = updated.put(format!("{prefix}{name}"), new),
        }
    }
    others.extend(olds);
    if !others.is_empty() {
        // A name may occur twice, and is gone only if it occurs no more.
        after.fields().for_each(|(name, _)| _ = others.remove(name));
        let gone = before.fields().filter(|(name, _)| others.remove(name).is_some());
        removed.extend(gone.map(|(name, _)| format!("{prefix}{name}")));
    }
}

/// The contents of two values, if their difference is to be told part by part.
fn parts<'a>(old: Value<'a>, new: Value<'a>, below: &[&str]) -> Option<(Doc<'a>, Doc<'a>)> {
    let (before, after) = (old.as_container()?, new.as_container()?);
    let fits = match new.kind {
        _ if below.is_empty() || old.kind != new.kind => false,
        Kind::Array if below.contains(&"*") => after.body().starts_with(before.body()),
        Kind::Array => after.iter().count() >= before.iter().count(),
        _ => true,
    };
    fits.then_some((before, after))
}

#[cfg(test)]
mod tests {
    use bson::{Bson, Document, doc};
    use stipple_document::DocBuf;

    use super::*;

    const NAMES: [&str; 3] = ["a", "b", "0"];

    fn value(random: &mut fastrand::Rng, depth: usize) -> Bson {
        match random.u8(..if depth == 0 { 2 } else { 6 }) {
            0 | 1 => Bson::Int32(random.i32(0..2)),
            2 | 3 => Bson::Array((0..random.usize(..3)).map(|_| value(random, depth - 1)).collect()),
            _ => document(random, depth - 1).into(),
        }
    }

    fn document(random: &mut fastrand::Rng, depth: usize) -> Document {
        let mut names = NAMES;
        random.shuffle(&mut names);
        names[random.usize(..2)..].iter().map(|&name| (name.to_owned(), value(random, depth))).collect()
    }

    /// Sets a path, or with no value removes it.
    fn put(target: &mut Bson, path: &str, new: Option<Bson>) {
        match (target, path.split_once('.'), new) {
            (Bson::Document(fields), Some((head, tail)), new) => put(fields.get_mut(head).unwrap(), tail, new),
            (Bson::Array(items), Some((head, tail)), new) => put(&mut items[head.parse::<usize>().unwrap()], tail, new),
            (Bson::Document(fields), None, Some(new)) => _ = fields.insert(path, new),
            (Bson::Document(fields), None, None) => _ = fields.remove(path).unwrap(),
            (Bson::Array(items), None, Some(new)) if path == items.len().to_string() => items.push(new),
            (Bson::Array(items), None, Some(new)) => items[path.parse::<usize>().unwrap()] = new,
            other => panic!("{path} cannot be applied: {other:?}"),
        }
    }

    #[test]
    fn a_description_turns_the_old_document_into_the_new_one() {
        let (random, mut deep_paths) = (&mut fastrand::Rng::with_seed(1), 0);
        let raw = |document: &Document| DocBuf::trusted(document.to_vec().unwrap());
        for _ in 0..5000 {
            let (before, after) = (document(random, 3), document(random, 3));
            let mut part = || ["a", "b", "0", "$", "*"][random.usize(..5)];
            let paths: Document =
                (0..4).map(|at| (at.to_string(), [part(), part(), part()].join(".").into())).collect();
            let mut description = Writer::new();
            describe(raw(&before).as_doc(), raw(&after).as_doc(), raw(&paths).as_doc(), &mut description);
            let description = Document::from_reader(description.finish().as_bytes()).unwrap();
            let mut changed = Bson::from(before);
            for (path, new) in description.get_document("updatedFields").unwrap() {
                deep_paths += usize::from(path.contains('.'));
                put(&mut changed, path, Some(new.clone()));
            }
            for path in description.get_array("removedFields").unwrap() {
                put(&mut changed, path.as_str().unwrap(), None);
            }
            assert_eq!(changed, after.into(), "{description}");
        }
        assert!(deep_paths > 1000);
        let update = doc! {"$set": {"a.b": 1, "c": 1}, "$push": {"d": 1}, "$rename": {"e": "f.g"}};
        assert_eq!(named_paths(raw(&update).as_doc()), ["a.b", "d.*", "f.g"]);
    }

    #[test]
    fn a_repeated_name_is_removed_once_and_only_if_none_is_left() {
        let (mut before, mut after, mut description) = (Writer::new(), Writer::new(), Writer::new());
        before.put("a", 1).put("a", 2).put("b", 1).put("b", 2);
        after.put("a", 2);
        describe(before.finish().as_doc(), after.finish().as_doc(), Doc::EMPTY, &mut description);
        assert_eq!(
            Document::from_reader(description.finish().as_bytes()).unwrap(),
            doc! {"updatedFields": {"a": 2}, "removedFields": ["b"], "truncatedArrays": []}
        );
    }
}
