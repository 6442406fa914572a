//! Roles: Markdown files that say what to look for. Each `##` heading starts a perspective.

use crate::review::policy::{AgentConfig, Policy, ROLES_FOLDER};
use crate::review::text::{decode, nearest};
use crate::source::{self, Source};

const MAX_PERSPECTIVES: usize = 8;

macro_rules! built_in {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("roles/", $name, ".md")))),*] };
}

const BUILT_IN: &[(&str, &str)] = built_in![
    "general",
    "security",
    "performance",
    "architecture",
    "test",
    "docs",
    "prompt",
    "refactor",
    "first-principles",
    "ux",
    "kubernetes",
    "spec",
    "description",
    "acceptance"
];

pub struct Role {
    /// What stands before the first perspective.
    pub brief: String,
    /// At least one that applies to every change.
    pub perspectives: Vec<Perspective>,
}

pub struct Perspective {
    pub name: String,
    pub text: String,
}

impl Perspective {
    /// Such a perspective is passed over where the base has no conventions for the files.
    pub fn needs_conventions(&self) -> bool {
        self.name.eq_ignore_ascii_case("conventions")
    }
}

impl Role {
    pub fn of(config: &AgentConfig) -> Result<Self, String> {
        let name = config.role();
        let built_in = BUILT_IN.iter().find(|(known, _)| *known == name).map(|(_, text)| *text);
        let role = Self::parse(config.role_text.as_deref().or(built_in).ok_or_else(|| {
            let nearest = nearest(name, BUILT_IN.iter().map(|(known, _)| *known)).unwrap_or_default();
            format!("no role is named `{name}`; did you mean `{nearest}`? Your own goes in {ROLES_FOLDER}/{name}.md at the base")
        })?);
        if role.perspectives.len() > MAX_PERSPECTIVES {
            return Err(format!(
                "the role `{name}` has more than {MAX_PERSPECTIVES} perspectives; use fewer `##` headings"
            ));
        }
        Ok(role)
    }

    fn parse(markdown: &str) -> Self {
        let (mut role, mut in_code) = (Self { brief: String::new(), perspectives: Vec::new() }, false);
        for line in markdown
            .trim_start_matches('\u{feff}')
            .replace("\r\n", "\n")
            .split_terminator(['\n', '\r'])
            .map(str::trim_end)
        {
            in_code ^= line.trim_start().starts_with("```");
            match line.trim_start().strip_prefix("## ").filter(|_| !in_code) {
                Some(name) => role.perspectives.push(Perspective { name: name.trim().to_owned(), text: String::new() }),
                None => {
                    role.perspectives.last_mut().map_or(&mut role.brief, |last| &mut last.text).extend([line, "\n"])
                }
            }
        }
        if role.perspectives.iter().all(Perspective::needs_conventions) {
            role.perspectives.push(Perspective { name: "your role".to_owned(), text: String::new() });
        }
        role
    }
}

/// Copies the team's own roles from the base into the policy, which is then all that an outcome depends on.
pub fn resolve(policy: &mut Policy, source: &Source) -> source::Result<()> {
    let agents = policy.reviewers.iter_mut().filter_map(|reviewer| reviewer.agent.as_mut());
    let mut agents: Vec<_> = agents.filter(|agent| agent.role_text.is_none()).collect();
    if agents.is_empty() {
        return Ok(());
    }
    let files = source.base_files(&[format!("/{ROLES_FOLDER}/*")])?;
    for agent in &mut agents {
        let path = format!("{ROLES_FOLDER}/{}.md", agent.role());
        let at_base = files.iter().find(|(name, _)| name.eq_ignore_ascii_case(&path));
        let edit = source.uncommitted_edit(at_base.map_or(&path, |(name, _)| name))?;
        agent.role_text = edit.as_ref().or(at_base.map(|(_, bytes)| bytes)).map(|bytes| decode(bytes).into_owned());
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(role: &Role) -> Vec<&str> {
        role.perspectives.iter().map(|perspective| perspective.name.as_str()).collect()
    }

    #[test]
    fn every_built_in_role_has_a_brief_and_perspectives_of_its_own() {
        for (name, _) in BUILT_IN {
            let role = Role::of(&AgentConfig { role: Some((*name).to_owned()), ..AgentConfig::default() }).unwrap();
            assert!(role.brief.len() > 40 && role.perspectives.iter().all(|one| one.text.len() > 40), "{name}");
        }
    }

    #[test]
    fn a_role_is_read_however_it_was_saved() {
        assert_eq!(
            names(&Role::parse("\u{feff}## Money \r\nSums.\r\n```\r\n## not one\r\n```\r\n## Time\r\n")),
            ["Money", "Time"]
        );
        assert_eq!(names(&Role::parse("Brief.\r## Money\rSums.\r")), ["Money"]);
        assert_eq!(names(&Role::parse("Only a brief.")), ["your role"]);
        assert_eq!(names(&Role::parse("## Conventions\n")), ["Conventions", "your role"]);
    }
}
