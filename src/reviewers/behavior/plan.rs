//! Which definitions a change touches, and through which functions each can be seen.

use std::collections::{BTreeMap, BTreeSet};

use super::outline::{Function, Language, Role, Unit};
use crate::review::base::Base;
use crate::review::change::{ChangedFile, Content, Text};
use crate::review::languages;
use crate::review::search::is_among;
use crate::review::text::decode;

/// These two bound the work of finding callers, which grows with the square of a file's definitions.
const MOST_UNITS: usize = 3000;
const MOST_HELPERS: usize = 20;

/// A source file that both sides have.
pub struct File<'a> {
    pub language: Language,
    pub path: &'a str,
    pub base_path: &'a str,
    pub content: &'a Text,
    pub base_text: String,
    pub units: Vec<Unit>,
    pub base_units: Vec<Unit>,
}

/// A function that both sides have.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub unit: &'a Unit,
    pub function: &'a Function,
    pub base_unit: &'a Unit,
    pub base_function: &'a Function,
}

/// A definition whose code differs.
pub struct Edit<'a> {
    /// The head's, unless it was removed.
    pub unit: &'a Unit,
    /// Its first added line, or else its first. `None` if it was removed.
    pub line: Option<u32>,
    /// Whether it has code that ran before and runs now, so that not reaching it must be told.
    pub must_be_reached: bool,
    pub itself: Option<Target<'a>>,
    pub callers: Vec<Target<'a>>,
    /// Whether calling it can show all that it does.
    pub shows_all: bool,
}

impl<'a> File<'a> {
    /// `None` for a file with nothing to compare. The error says why one cannot be compared.
    pub fn of(file: &'a ChangedFile, base: &Base) -> Option<Result<Self, String>> {
        let (path, base_path) = (file.path.as_str(), file.old_path.as_deref().unwrap_or(&file.path));
        let language = Language::of(path).filter(|&it| Language::of(base_path) == Some(it) && !is_tooling(path))?;
        let content = match &file.content {
            Content::Unread(why) => return Some(Err(why.clone())),
            _ if base.too_large.iter().any(|large| large == base_path) => return Some(Err("it is too large".into())),
            Content::Text(content) => content,
            _ => return None,
        };
        let base_text = decode(&base.file(base_path)?.bytes).into_owned();
        let Some((mut head, mut base)) = language.outline(&content.text).zip(language.outline(&base_text)) else {
            return Some(Err("it is nested too deeply to be parsed".to_owned()));
        };
        if head.units.len().max(base.units.len()) > MOST_UNITS {
            return Some(Err("it has more than 3,000 definitions".to_owned()));
        }
        if !head.is_sound {
            // The edit may be in no unit, and only the interpreter knows whether the file still loads.
            // Of the units that share a name, `edit` takes the head's last and the base's first.
            head.units.push(Unit::whole(&content.text));
            base.units.insert(0, Unit::whole(&base_text));
        }
        Some(Ok(Self { language, path, base_path, content, base_text, units: head.units, base_units: base.units }))
    }

    pub fn edits(&self) -> Vec<Edit<'_>> {
        let (now, before) = (code_by_name(&self.units), code_by_name(&self.base_units));
        let names: BTreeSet<_> = now.keys().chain(before.keys()).copied().collect();
        let changed: BTreeSet<_> = names.into_iter().filter(|name| now.get(name) != before.get(name)).collect();
        let mut edits: Vec<_> = changed.iter().filter_map(|name| self.edit(name, &changed)).collect();
        edits.retain(|edit| edit.must_be_reached || !edit.callers.is_empty());
        edits.sort_by_key(|edit| (edit.itself.is_none(), edit.line));
        edits
    }

    fn edit(&self, name: &str, changed: &BTreeSet<&str>) -> Option<Edit<'_>> {
        let lines = |unit: &Unit| (self.line_of(unit.bytes.start), self.line_of(unit.bytes.end));
        let first_added = |unit: &Unit| {
            let (first, last) = lines(unit);
            (first..=last).find(|&line| self.content.adds(line, line))
        };
        let present = self.units.iter().filter(|unit| unit.name == name).max_by_key(|unit| first_added(unit).is_some());
        let earlier = self.base_units.iter().find(|unit| unit.name == name);
        let unit = present.or(earlier)?;
        let role = unit.function.as_ref().map(|function| function.role);
        let returns = unit.tokens.iter().any(|token| token == "return" || token == "yield");
        let sets_state = role == Some(Role::Constructor) || role.is_some_and(Role::has_receiver) && !returns;
        let callers = self.callers(unit, sets_state);
        // A helper that changed together with its users may have a new contract, and only they can tell.
        let has_new_contract = |target: &Target| {
            let is_user = |other: &Unit| other.name != name && uses(other, unit) && changed.contains(&*other.name);
            let is_reshaped = target.function.parameters.len() != target.base_function.parameters.len();
            unit.is_private && !callers.is_empty() && (is_reshaped || self.units.iter().any(is_user))
        };
        Some(Edit {
            unit,
            line: present.map(|unit| first_added(unit).unwrap_or(lines(unit).0)),
            must_be_reached: present.zip(earlier).is_some_and(|(now, before)| now.holds_code && before.holds_code),
            itself: self.target(name).filter(|target| !has_new_contract(target)),
            shows_all: !unit.is_private && !sets_state,
            callers,
        })
    }

    /// The nearest public functions that lead to `unit`, or with `siblings` that share its class.
    fn callers(&self, unit: &Unit, siblings: bool) -> Vec<Target<'_>> {
        let class = unit.name.rsplit_once('.').filter(|_| siblings).map(|(class, _)| format!("{class}."));
        let (mut reached, mut seen, mut callers) = (vec![unit], BTreeSet::from([unit.name.as_str()]), vec![]);
        for next in 0..MOST_HELPERS {
            let Some(&used) = reached.get(next) else { break };
            for user in &self.units {
                let is_sibling = class.as_ref().is_some_and(|class| user.name.starts_with(class));
                if (unit.name.is_empty() || is_sibling || uses(user, used)) && seen.insert(&user.name) {
                    match self.target(&user.name).filter(|_| !user.is_private) {
                        Some(target) => callers.push(target),
                        None => reached.push(user),
                    }
                }
            }
        }
        callers
    }

    /// Of several definitions under one name, the last is taken to count.
    pub fn target(&self, name: &str) -> Option<Target<'_>> {
        fn callable<'a>(units: &'a [Unit], name: &str) -> Option<(&'a Unit, &'a Function)> {
            units.iter().rev().filter(|unit| unit.name == name).find_map(|unit| Some((unit, unit.function.as_ref()?)))
        }
        let ((unit, function), (base_unit, base_function)) =
            (callable(&self.units, name)?, callable(&self.base_units, name)?);
        Some(Target { unit, function, base_unit, base_function })
    }

    /// The text of a function on both sides.
    pub fn source_of(&self, target: &Target) -> String {
        format!(
            "{}\n{}",
            &self.content.text[target.unit.bytes.clone()],
            &self.base_text[target.base_unit.bytes.clone()]
        )
    }

    fn line_of(&self, offset: usize) -> u32 {
        memchr::memchr_iter(b'\n', &self.content.text.as_bytes()[..offset]).count() as u32 + 1
    }
}

pub fn uses(user: &Unit, used: &Unit) -> bool {
    used.words.iter().any(|word| user.mentions.contains(word))
}

fn code_by_name(units: &[Unit]) -> BTreeMap<&str, Vec<&String>> {
    let mut code = BTreeMap::<_, Vec<_>>::new();
    for unit in units.iter().filter(|unit| !unit.tokens.is_empty()) {
        code.entry(unit.name.as_str()).or_default().extend(&unit.tokens);
    }
    code
}

/// Tests, and the scripts and settings of build tools.
fn is_tooling(path: &str) -> bool {
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    languages::is_test(path)
        || languages::is_settings(path)
        || folders.split('/').any(|folder| folder == "node_modules")
        || is_among(path, "setup.py docs/conf.py")
        || stem == "__main__"
        || stem.starts_with('.')
        || [".config", ".min"].iter().any(|ending| stem.ends_with(ending))
}
