//! Walks the XML in a program's output, in time and memory that follow its size.

use std::borrow::Cow;
use std::ops::Range;

use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};

use super::line_at;
use crate::review::search::Search;

const ELEMENTS: usize = 1_000_000;
const DEPTH: usize = 128;
/// All that any format reads.
const ATTRIBUTES: &str =
    "name classname file line severity message source tests failures errors skipped disabled hostname";

static REFERENCE: Search = Search::new(&["&"], r"&#?\w+;");
static DTD: Search = Search::new(&["<!"], r"(?i)<!(?:ENTITY|DOCTYPE\s+(?:testsuite|checkstyle))");
static BARE_DECLARATION: Search = Search::new(&["<?xml"], r"<\?xml[^<>]*>?\s*(?:<\w*)?\s*\z");

/// How to tell a format's documents from the text around them.
pub struct XmlShape {
    /// Its root, as in "holds no …".
    pub name: &'static str,
    pub opening: &'static Search,
    /// Tags that belong inside a document. Outside one, they show that it is damaged.
    pub inner_tag: &'static Search,
}

pub struct Element {
    name: String,
    attributes: Vec<(&'static str, String)>,
    pub text: String,
    /// 0 for a root.
    pub depth: usize,
    /// Without their own children.
    pub children: Vec<Element>,
}

impl Element {
    fn open(tag: &BytesStart, depth: usize) -> quick_xml::Result<Self> {
        let (name, text, children) = (tag.local_name().as_ref().to_ascii_lowercase(), String::new(), Vec::new());
        // The reader takes any name, and a damaged `<failure>` must not pass for something harmless.
        if !tag.name().0.split(':').all(is_name) {
            return Err(quick_xml::errors::SyntaxError::UnclosedTag.into());
        }
        let mut element = Self { name, attributes: Vec::new(), text, depth, children };
        for attribute in tag.attributes().with_checks(false) {
            let attribute = attribute?;
            let known = ATTRIBUTES.split(' ').find(|known| known.eq_ignore_ascii_case(attribute.key.0));
            if let Some(known) = known.filter(|known| !attribute.value.is_empty() && element.get(known).is_none()) {
                let value = attribute.value.replace("\r\n", " ").replace(['\t', '\n', '\r'], " ");
                element.attributes.push((known, resolve_references(&value)));
            }
        }
        Ok(element)
    }

    pub fn is(&self, name: &str) -> bool {
        self.name == name
    }

    pub fn get(&self, attribute: &str) -> Option<&str> {
        self.attributes.iter().find(|(name, _)| *name == attribute).map(|(_, value)| value.as_str())
    }

    /// 0 if there is none.
    pub fn number(&self, attribute: &str) -> u32 {
        self.get(attribute).and_then(|number| number.trim().parse().ok()).unwrap_or(0)
    }
}

/// Hands over each element as it ends, with its parent's `name` attribute.
///
/// It reads every document and passes over the text around them, so that `cat reports/*.xml` is a report too.
pub fn each_element(
    text: &str,
    shape: &XmlShape,
    mut visit: impl FnMut(&Element, Option<&str>) -> Result<(), String>,
) -> Result<(), String> {
    let mut elements = 0;
    let mut done = 0;
    while let Some(opening) = shape.opening.ranges(&text[done..]).next() {
        let start = done + opening.start;
        pass_over(text, done..start, shape)?;
        done = read_document(text, start, &mut elements, &mut visit)?;
    }
    if elements == 0 {
        return Err(format!("holds no {}", shape.name));
    }
    if BARE_DECLARATION.is_in(&text[done..]) {
        return Err("is cut short".to_owned());
    }
    pass_over(text, done..text.len(), shape)
}

fn pass_over(text: &str, bytes: Range<usize>, shape: &XmlShape) -> Result<(), String> {
    let around = &text[bytes.clone()];
    if DTD.is_in(around) {
        return Err("has a DTD, which is refused".to_owned());
    }
    match shape.inner_tag.ranges(around).next() {
        Some(tag) => {
            let line = line_at(text, bytes.start + tag.start);
            Err(format!("is not valid XML at line {line}: a tag stands outside {}", shape.name))
        }
        None => Ok(()),
    }
}

/// Reads the document whose root opens at `start`, and says where it ends.
fn read_document(
    text: &str,
    start: usize,
    elements: &mut usize,
    visit: &mut impl FnMut(&Element, Option<&str>) -> Result<(), String>,
) -> Result<usize, String> {
    let mut reader = Reader::from_str(&text[start..]);
    reader.config_mut().expand_empty_elements = true;
    reader.config_mut().allow_dangling_amp = true;
    let mut open = Vec::<Element>::new();
    loop {
        let position = start + reader.buffer_position() as usize;
        let invalid =
            |error: quick_xml::Error| format!("is not valid XML at line {}: {error}", line_at(text, position));
        let content = match reader.read_event().map_err(invalid)? {
            Event::Start(_) if *elements == ELEMENTS => return Err(format!("has more than {ELEMENTS} elements")),
            Event::Start(_) if open.len() == DEPTH => return Err(format!("is nested more than {DEPTH} deep")),
            Event::Start(tag) => {
                open.push(Element::open(&tag, open.len()).map_err(invalid)?);
                *elements += 1;
                continue;
            }
            Event::End(_) => {
                let element = open.pop().ok_or("is not valid XML")?;
                visit(&element, open.last().and_then(|parent| parent.get("name")))?;
                let Some(parent) = open.last_mut() else { return Ok(start + reader.buffer_position() as usize) };
                parent.children.push(Element { children: Vec::new(), ..element });
                continue;
            }
            Event::Text(text) => text.xml10_content(),
            Event::CData(text) => text.xml10_content(),
            Event::GeneralRef(name) => resolve_references(&format!("&{};", &*name)).into(),
            Event::DocType(_) => return Err("has a DTD, which is refused".to_owned()),
            Event::Eof => return Err("is cut short".to_owned()),
            Event::Empty(_) | Event::Comment(_) | Event::Decl(_) | Event::PI(_) => continue,
        };
        if let Some(element) = open.last_mut() {
            element.text.push_str(&content);
        }
    }
}

/// Test runners write references that XML forbids, such as `&#0;` and `&nbsp;`. Those stay as they are.
fn resolve_references(text: &str) -> String {
    let mut resolved = String::new();
    let mut done = 0;
    for bytes in REFERENCE.ranges(text) {
        let reference = &text[bytes.clone()];
        resolved += &text[done..bytes.start];
        resolved += &unescape(reference).unwrap_or(Cow::Borrowed(reference));
        done = bytes.end;
    }
    resolved + &text[done..]
}

fn is_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|character| character.is_alphanumeric() || "-_.".contains(character))
}
