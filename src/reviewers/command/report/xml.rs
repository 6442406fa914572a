//! Walks the XML in a program's output, in time and memory that follow its size.

use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

const ELEMENTS: usize = 1_000_000;
const DEPTH: usize = 128;
/// All that any format reads.
const ATTRIBUTES: [&str; 7] = ["name", "classname", "file", "line", "severity", "message", "source"];

pub struct Element {
    name: String,
    attributes: Vec<(&'static str, String)>,
    pub text: String,
    /// Without their own children.
    pub children: Vec<Element>,
}

impl Element {
    fn open(tag: &BytesStart) -> quick_xml::Result<Self> {
        let (name, text, children) = (tag.local_name().as_ref().to_ascii_lowercase(), String::new(), Vec::new());
        // The reader takes any name, and a damaged `<failure>` must not pass for something harmless.
        if !tag.name().0.split(':').all(is_name) {
            return Err(quick_xml::errors::SyntaxError::UnclosedTag.into());
        }
        let mut element = Self { name, attributes: Vec::new(), text, children };
        for attribute in tag.attributes().with_checks(false) {
            let attribute = attribute?;
            let known = ATTRIBUTES.into_iter().find(|known| known.eq_ignore_ascii_case(attribute.key.0));
            if let Some(known) = known.filter(|known| !attribute.value.is_empty() && element.get(known).is_none()) {
                element.attributes.push((known, attribute.normalized_value(XmlVersion::default())?.into_owned()));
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
    pub fn line(&self) -> u32 {
        self.get("line").and_then(|line| line.trim().parse().ok()).unwrap_or(0)
    }
}

/// Hands over each element as it ends, with its parent's `name` attribute.
///
/// It reads every document after any banner, so that `cat reports/*.xml` is a report too.
pub fn each_element(
    text: &str,
    roots: &[&str],
    mut visit: impl FnMut(&Element, Option<&str>) -> Result<(), String>,
) -> Result<(), String> {
    // A report on one line may follow a test runner's dots, and must not be skipped with them.
    let holds_root = |line: &str| roots.iter().any(|root| line.to_ascii_lowercase().contains(&format!("<{root}")));
    let banner = text.split_inclusive('\n').take_while(|line| !line.trim_start().starts_with('<') && !holds_root(line));
    let start: usize = banner.map(str::len).sum();
    let mut reader = Reader::from_str(&text[start..]);
    reader.config_mut().expand_empty_elements = true;
    let wrong_root = || format!("does not start with <{}>", roots.join("> or <"));
    let (mut open, mut count) = (Vec::<Element>::new(), 0);
    loop {
        let position = start + reader.buffer_position() as usize;
        let invalid = |error: quick_xml::Error| {
            let line = text.bytes().take(position).filter(|&byte| byte == b'\n').count() + 1;
            format!("is not valid XML at line {line}: {error}")
        };
        let content = match reader.read_event().map_err(invalid)? {
            Event::Start(_) if count == ELEMENTS => return Err(format!("has more than {ELEMENTS} elements")),
            Event::Start(_) if open.len() == DEPTH => return Err(format!("is nested more than {DEPTH} deep")),
            Event::Start(tag) => {
                let element = Element::open(&tag).map_err(invalid)?;
                if open.is_empty() && !roots.iter().any(|root| element.is(root)) {
                    return Err(wrong_root());
                }
                open.push(element);
                count += 1;
                continue;
            }
            Event::End(_) => {
                let element = open.pop().ok_or_else(wrong_root)?;
                visit(&element, open.last().and_then(|parent| parent.get("name")))?;
                if let Some(parent) = open.last_mut() {
                    parent.children.push(Element { children: Vec::new(), ..element });
                }
                continue;
            }
            Event::Text(text) => text.xml10_content(),
            Event::CData(text) => text.xml10_content(),
            Event::GeneralRef(name) => {
                let reference = format!("&{};", &*name);
                unescape(&reference).map_or_else(|_| reference.clone(), Into::into).into()
            }
            Event::DocType(_) => return Err("has a DTD, which is refused".to_owned()),
            Event::Eof if !open.is_empty() => return Err("is cut short".to_owned()),
            Event::Eof => return if count == 0 { Err(wrong_root()) } else { Ok(()) },
            Event::Empty(_) | Event::Comment(_) | Event::Decl(_) | Event::PI(_) => continue,
        };
        if let Some(element) = open.last_mut() {
            element.text.push_str(&content);
        }
    }
}

fn is_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|character| character.is_alphanumeric() || "-_.".contains(character))
}
