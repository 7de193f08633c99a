//! Well-known text of either version as a tree that can be searched, edited and written again.

use std::fmt;

use proj4wkt::parser::{self, Attribute, Processor};

/// The parser recurses, and no real system nests half as deep.
const DEPTH_MAX: usize = 24;
const TEXT_BYTES_MAX: usize = 1 << 16;

/// A keyword, in capitals, and what its brackets hold.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Element {
    pub keyword: String,
    pub items: Vec<Item>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Item {
    /// As between the quotes, so a quote inside is still doubled.
    Quoted(String),
    /// A number or a label.
    Bare(String),
    Element(Element),
}

impl Element {
    /// ESRI writes a vertical system after the horizontal one, with nothing around the two. They become a compound.
    pub fn parse(text: &str) -> Result<Self, String> {
        let outside_quotes = text.split('"').step_by(2).flat_map(str::bytes);
        let mut depths = outside_quotes.scan(0usize, |depth, byte| {
            *depth = (*depth + usize::from(byte == b'[')).saturating_sub(usize::from(byte == b']'));
            Some(*depth)
        });
        if text.len() > TEXT_BYTES_MAX || depths.any(|depth| depth > DEPTH_MAX) {
            return Err(format!("the WKT is over {TEXT_BYTES_MAX} bytes long or {DEPTH_MAX} levels deep"));
        }
        let list = parser::parse(&format!("LIST[{text}]"), &Tree).map_err(|_| "the WKT is cut short or malformed")?;
        match &list.items[..] {
            [Item::Element(only)] => Ok(only.clone()),
            [Item::Element(horizontal), Item::Element(vertical)] => Ok(Self::compound(horizontal, vertical)),
            _ => Err("the WKT is not a coordinate system".to_owned()),
        }
    }

    pub fn compound(horizontal: &Element, vertical: &Element) -> Self {
        let name = Item::Quoted(format!("{} + {}", horizontal.name(), vertical.name()));
        let items = vec![name, Item::Element(horizontal.clone()), Item::Element(vertical.clone())];
        Element { keyword: "COMPD_CS".to_owned(), items }
    }

    pub fn is(&self, keywords: &[&str]) -> bool {
        keywords.contains(&self.keyword.as_str())
    }

    /// Whether it is a coordinate system of any kind. A bare `CS` holds only the axes of one.
    pub fn is_system(&self) -> bool {
        self.keyword != "CS" && (self.keyword.ends_with("CS") || self.keyword.ends_with("CRS"))
    }

    pub fn text(&self, position: usize) -> &str {
        match self.items.get(position) {
            Some(Item::Quoted(text) | Item::Bare(text)) => text,
            _ => "",
        }
    }

    pub fn name(&self) -> &str {
        self.text(0)
    }

    pub fn number(&self, position: usize) -> Option<f64> {
        self.text(position).parse().ok().filter(|number: &f64| number.is_finite())
    }

    pub fn children(&self) -> impl Iterator<Item = &Element> {
        self.items.iter().filter_map(|item| if let Item::Element(child) = item { Some(child) } else { None })
    }

    pub fn children_mut(&mut self) -> impl Iterator<Item = &mut Element> {
        self.items.iter_mut().filter_map(|item| if let Item::Element(child) = item { Some(child) } else { None })
    }

    pub fn child(&self, keywords: &[&str]) -> Option<&Element> {
        self.children().find(|child| child.is(keywords))
    }

    pub fn remove(&mut self, keyword: &str) {
        self.items.retain(|item| !matches!(item, Item::Element(child) if child.keyword == keyword));
    }

    /// The element's own EPSG code. Its parts carry codes too, which say nothing of the whole.
    pub fn code(&self) -> Option<u16> {
        let mut identifiers = self.children().filter(|child| child.is(&["AUTHORITY", "ID"]));
        identifiers.find(|identifier| identifier.name().eq_ignore_ascii_case("EPSG"))?.text(1).parse().ok()
    }

    /// The unit of a system's axes, which version 2 may give on each of them.
    pub fn unit(&self) -> Option<&Element> {
        const UNITS: &[&str] = &["UNIT", "LENGTHUNIT", "ANGLEUNIT"];
        self.child(UNITS).or_else(|| self.child(&["AXIS"])?.child(UNITS))
    }

    pub fn axes(&self) -> impl Iterator<Item = &Element> {
        self.children().filter(|child| child.is(&["AXIS"]))
    }
}

impl fmt::Display for Element {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}[", self.keyword)?;
        for (position, item) in self.items.iter().enumerate() {
            let comma = if position == 0 { "" } else { "," };
            match item {
                Item::Quoted(text) => write!(formatter, "{comma}\"{text}\"")?,
                Item::Bare(text) => write!(formatter, "{comma}{text}")?,
                Item::Element(child) => write!(formatter, "{comma}{child}")?,
            }
        }
        formatter.write_str("]")
    }
}

struct Tree;

impl<'a> Processor<'a> for Tree {
    type Err = std::io::Error;
    type Output = Element;

    fn process<I>(&self, keyword: &'a str, _depth: usize, attributes: I) -> std::io::Result<Element>
    where
        I: Iterator<Item = Attribute<'a, Element>>,
    {
        let items = attributes.map(|attribute| match attribute {
            Attribute::Quoted(text) => Item::Quoted(text.to_owned()),
            Attribute::Number(text) | Attribute::Label(text) => Item::Bare(text.to_owned()),
            Attribute::Keyword(_, child) => Item::Element(child),
        });
        Ok(Element { keyword: keyword.to_ascii_uppercase(), items: items.collect() })
    }
}
