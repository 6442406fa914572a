//! What a job of GitHub Actions or GitLab CI is for, by its variables.

use std::path::{Path, PathBuf};

use anyhow::Context;
use serde_json::Value;

use crate::local::git;

#[derive(Debug, PartialEq)]
pub struct Job {
    pub(super) system: System,
    /// The commit that it runs on. For a pull request, that can be a trial merge.
    commit: String,
    /// What the change is to be compared with, if the job tells.
    pub base: Option<String>,
    /// The number and the head of the pull request that it runs for.
    pub(super) pull: Option<(u64, String)>,
}

#[derive(Debug, PartialEq)]
pub(super) enum System {
    /// `repository` is a URL. It is absent where Gitea runs the workflow.
    Actions { summary: Option<PathBuf>, repository: Option<String> },
    /// `repository` is the URL of the project that a merge request is for.
    GitLab { repository: Option<String> },
}

pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

impl Job {
    /// The job that this process is part of, if the repository at `root` is the one that it runs for.
    pub fn around(root: &Path) -> anyhow::Result<Option<Self>> {
        let job = if variable("GITHUB_ACTIONS").is_some() {
            let event = variable("GITHUB_EVENT_PATH").map(|path| read_event(&path)).transpose()?;
            Self::of_actions(variable, &event.unwrap_or_default())
        } else if variable("GITLAB_CI").is_some() {
            Self::of_gitlab(variable)
        } else {
            None
        };
        Ok(job.filter(|job| job.is_for(root)))
    }

    fn is_for(&self, root: &Path) -> bool {
        let mut commits = [&self.commit].into_iter().chain(self.pull.as_ref().map(|(_, head)| head));
        commits.any(|commit| git::commit(root, commit).is_some())
    }

    fn of_actions(variable: impl Fn(&str) -> Option<String>, event: &Value) -> Option<Self> {
        let field = |pointer: &str| event.pointer(pointer).and_then(Value::as_str).map(str::to_owned);
        let base = match (field("/pull_request/base/ref"), field("/merge_group/base_sha")) {
            (Some(branch), _) => Some(format!("origin/{branch}")),
            (None, Some(commit)) => Some(commit),
            (None, None) => {
                let branch = field("/ref").and_then(|name| Some(name.strip_prefix("refs/heads/")?.to_owned()));
                base_of_push(branch, field("/repository/default_branch"), field("/before"))
            }
        };
        let repository = match (variable("GITEA_ACTIONS"), variable("GITHUB_SERVER_URL"), variable("GITHUB_REPOSITORY"))
        {
            (None, Some(site), Some(name)) => Some(format!("{site}/{name}")),
            _ => None,
        };
        Some(Self {
            system: System::Actions { summary: variable("GITHUB_STEP_SUMMARY").map(PathBuf::from), repository },
            commit: variable("GITHUB_SHA")?,
            base,
            pull: event["pull_request"]["number"].as_u64().zip(field("/pull_request/head/sha")),
        })
    }

    fn of_gitlab(variable: impl Fn(&str) -> Option<String>) -> Option<Self> {
        let commit = variable("CI_COMMIT_SHA")?;
        let base = match variable("CI_MERGE_REQUEST_TARGET_BRANCH_NAME") {
            Some(branch) => Some(format!("origin/{branch}")),
            None => base_of_push(
                variable("CI_COMMIT_BRANCH"),
                variable("CI_DEFAULT_BRANCH"),
                variable("CI_COMMIT_BEFORE_SHA"),
            ),
        };
        let number = variable("CI_MERGE_REQUEST_IID").and_then(|number| number.parse().ok());
        // It is set only where the job runs on a trial merge.
        let head = variable("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA").unwrap_or_else(|| commit.clone());
        let repository = variable("CI_MERGE_REQUEST_PROJECT_URL").or_else(|| variable("CI_PROJECT_URL"));
        Some(Self { system: System::GitLab { repository }, commit, base, pull: number.map(|number| (number, head)) })
    }
}

/// A push to the default branch is compared with that branch as it was before. Any other, with the default branch.
fn base_of_push(branch: Option<String>, default_branch: Option<String>, before: Option<String>) -> Option<String> {
    let default_branch = default_branch?;
    if branch.as_ref() != Some(&default_branch) {
        return Some(format!("origin/{default_branch}"));
    }
    // Zeros stand for a branch that did not exist, and for a job that no push started.
    before.filter(|commit| commit.chars().any(|digit| digit != '0'))
}

fn read_event(path: &str) -> anyhow::Result<Value> {
    let read = || anyhow::Ok(serde_json::from_slice(&std::fs::read(path)?)?);
    read().with_context(|| {
        format!("cannot read the job's event in {path}; correct GITHUB_EVENT_PATH, or unset GITHUB_ACTIONS")
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_event_of_github_actions_has_its_base() {
        let push = |name: &str, before: &str| json!({"ref": name, "before": before, "repository": {"default_branch": "trunk"}});
        let cases = [
            (json!({"pull_request": {"base": {"ref": "next", "sha": "stale"}}}), Some("origin/next")),
            (json!({"merge_group": {"base_sha": "0a"}}), Some("0a")),
            (push("refs/heads/trunk", "0b"), Some("0b")),
            (push("refs/heads/trunk", "0000"), None),
            (push("refs/heads/topic", "0b"), Some("origin/trunk")),
            (push("refs/tags/trunk", "0b"), Some("origin/trunk")),
            (json!({}), None),
        ];
        for (event, base) in cases {
            assert_eq!(Job::of_actions(|name| Some(name.to_owned()), &event).unwrap().base.as_deref(), base, "{event}");
        }
    }

    #[test]
    fn each_pipeline_of_gitlab_has_its_base_and_its_head() {
        let cases = [
            ("MERGE_REQUEST_TARGET_BRANCH_NAME=next MERGE_REQUEST_IID=4", Some("origin/next"), Some("0c")),
            ("MERGE_REQUEST_IID=4 MERGE_REQUEST_SOURCE_BRANCH_SHA=0d", Some("origin/trunk"), Some("0d")),
            ("COMMIT_BRANCH=trunk COMMIT_BEFORE_SHA=0b", Some("0b"), None),
            ("COMMIT_BRANCH=topic COMMIT_BEFORE_SHA=0b", Some("origin/trunk"), None),
        ];
        for (variables, base, head) in cases {
            let all = format!("COMMIT_SHA=0c DEFAULT_BRANCH=trunk {variables}");
            let variable = |name: &str| {
                all.split(' ').find_map(|each| each.strip_prefix(&name[3..])?.strip_prefix('=')).map(String::from)
            };
            let job = Job::of_gitlab(variable).unwrap();
            assert_eq!((job.base.as_deref(), job.pull.map(|(_, head)| head).as_deref()), (base, head), "{variables}");
        }
    }
}
