//! Writes a plan as a policy file, in which a project's reviewers share one workspace by an anchor.

use anyhow::ensure;
use serde::Serialize;

use super::plan::InitPlan;
use crate::review::policy::{POLICY_FILE, Policy, Reviewer};

const HEADER: &str = "\
# Who reviews a change, and what blocks it. Check it with `reviewrun validate`; `reviewrun schema` lists every key.
# On a laptop commands use this machine's tools. In a cluster they use `image`.
reviewers:
  - name: rules
    rules: {}
";

/// The text is checked to read back as the plan's policy.
pub fn render(plan: &InitPlan) -> anyhow::Result<String> {
    let mut text = HEADER.to_owned();
    for (index, project) in plan.projects.iter().enumerate() {
        let namesakes = plan.projects[..index].iter().filter(|earlier| earlier.ecosystem == project.ecosystem).count();
        let anchor = match namesakes {
            0 => project.ecosystem.to_owned(),
            _ => format!("{}-{}", project.ecosystem, namesakes + 1),
        };
        let mut is_anchored = false;
        for check in &project.all_checks() {
            let reviewer = plan.reviewer(project, check);
            let keys = indented(&Reviewer { workspace: None, ..reviewer.clone() }, 4)?;
            text += &format!("\n  - {}", keys.trim_start());
            let is_shared = check.image.is_none();
            text += &match (is_shared, is_anchored) {
                (true, true) => format!("    workspace: *{anchor}\n"),
                (true, false) => format!("    workspace: &{anchor}\n{}", indented(&reviewer.workspace, 6)?),
                (false, _) => format!("    workspace:\n{}", indented(&reviewer.workspace, 6)?),
            };
            is_anchored |= is_shared;
        }
    }
    let policy = Policy::parse(text.as_bytes(), POLICY_FILE)?;
    policy.check()?;
    ensure!(policy == plan.policy(), "the policy does not read back as it was written; please report this as a bug");
    Ok(text)
}

fn indented(value: &impl Serialize, spaces: usize) -> anyhow::Result<String> {
    // Lists are indented as Prettier wants them, since a project's `test` script may check the style of every file.
    let options = serde_saphyr::ser_options! { folded_wrap_chars: usize::MAX, compact_list_indent: false };
    let text = serde_saphyr::to_string_with_options(value, options)?;
    Ok(text.lines().map(|line| format!("{:spaces$}{line}\n", "")).collect())
}
