//! The EPSG code and the unit of the horizontal system in well-known text, version 1 or 2.

use super::Claim;

const DEPTH_MAX: usize = 32;
const WRAPPERS: &[&str] = &["COMPD_CS", "COMPOUNDCRS", "BOUNDCRS", "SOURCECRS"];
const HORIZONTAL: &[&str] = &["PROJCS", "PROJCRS", "PROJECTEDCRS", "GEOGCS", "GEOGCRS", "GEOGRAPHICCRS", "GEODCRS"];
const UNITS: &[&str] = &["UNIT", "LENGTHUNIT", "ANGLEUNIT"];

/// Only the system's own identifier counts: its datum, its base and its units carry codes too.
pub(super) fn claim(mut text: &str) -> Option<Claim> {
    let root = Node::parse(&mut text, 0)?;
    let mut system = &root;
    while system.is(WRAPPERS) {
        system = system.child(WRAPPERS).or_else(|| system.child(HORIZONTAL))?;
    }
    let epsg = system.children.iter().find_map(|child| match child.children.as_slice() {
        [authority, code, ..] if child.is(&["AUTHORITY", "ID"]) && authority.is(&["EPSG"]) => code.word.parse().ok(),
        _ => None,
    });
    let unit = system.child(UNITS).or_else(|| system.child(&["AXIS"])?.child(UNITS));
    let unit = unit.and_then(|unit| unit.children.get(1)?.word.parse().ok());
    system.is(HORIZONTAL).then_some(Claim { epsg: epsg?, unit })
}

/// A keyword with its arguments, or a number or a quoted text, which have none.
struct Node<'a> {
    word: &'a str,
    children: Vec<Node<'a>>,
}

impl<'a> Node<'a> {
    fn parse(text: &mut &'a str, depth: usize) -> Option<Self> {
        let mut quoted = false;
        let end = text.find(|character| {
            quoted ^= character == '"';
            !quoted && ",[]()".contains(character)
        })?;
        let mut node = Node { word: text[..end].trim().trim_matches('"'), children: Vec::new() };
        *text = &text[end..];
        if text.starts_with(['[', '(']) && depth < DEPTH_MAX {
            while node.children.is_empty() || text.starts_with(',') {
                *text = &text[1..];
                node.children.push(Node::parse(text, depth + 1)?);
            }
            *text = text.strip_prefix([']', ')'])?.trim_start();
        }
        Some(node)
    }

    fn is(&self, words: &[&str]) -> bool {
        words.iter().any(|word| word.eq_ignore_ascii_case(self.word))
    }

    fn child(&self, keywords: &[&str]) -> Option<&Self> {
        self.children.iter().find(|child| child.is(keywords) && !child.children.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_code_and_unit_are_those_of_the_horizontal_system() {
        let base = r#"GEOGCS["b",UNIT["degree",0.017],AUTHORITY["EPSG","4269"]]"#;
        let feet = format!(r#"PROJCS["a [x], ""y""",{base},UNIT["foot",0.3048],AUTHORITY["EPSG","2222"]]"#);
        let height = r#"VERT_CS["h",UNIT["metre",1],AUTHORITY["EPSG","5703"]]"#;
        let second_version = r#"PROJCRS["a", BASEGEOGCRS["b",ID["EPSG",4326]],
            AXIS["(E)",east,LENGTHUNIT["metre",1]], ID["EPSG",32723] ]"#;
        for (text, expected) in [
            (base.to_owned(), Some((4269, 0.017))),
            (format!(r#"COMPD_CS["c",{feet},{height},AUTHORITY["EPSG","8700"]]"#), Some((2222, 0.3048))),
            (feet, Some((2222, 0.3048))),
            (second_version.to_owned(), Some((32723, 1.0))),
            (format!(r#"PROJCS["no code of its own",{base}]"#), None),
            (height.to_owned(), None),
            (r#"PROJCS["cut",UNIT["#.to_owned(), None),
            ("A[".repeat(100_000), None),
        ] {
            assert_eq!(claim(&text), expected.map(|(epsg, unit)| Claim { epsg, unit: Some(unit) }), "{text:.200}");
        }
    }
}
