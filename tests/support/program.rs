//! Runs `reviewrun` as a user would.

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use super::model::ModelServer;
use super::repo::{Repo, git_command};

/// A line that the default policy blocks, and one on which it only advises.
pub const BLOCKER: &str = "db.query('SELECT * FROM users WHERE name = ' + name);\n";
pub const ADVICE: &str = "console.log('here');\n";

pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

/// The program in `folder`, with the arguments split as by a shell, and with no setting of the user's.
pub fn reviewrun(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_reviewrun"));
    let git = git_command(folder);
    command.current_dir(folder).env_clear().envs(git.get_envs().filter_map(|(name, value)| Some((name, value?))));
    command.args(shlex::split(arguments).unwrap());
    command
}

pub fn run(command: &mut Command) -> Ran {
    let output = command.output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    Ran { code: output.status.code().unwrap(), out, err }
}

impl Ran {
    /// Asserts the exit code, and that each of `texts` was printed.
    #[track_caller]
    pub fn expect(self, code: i32, texts: &[&str]) -> Self {
        let printed = format!("{}{}", self.out, self.err);
        assert_eq!(self.code, code, "{printed}");
        for text in texts {
            assert!(printed.contains(text), "no {text:?} in:\n{printed}");
        }
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|error| panic!("{error}:\n{}{}", self.out, self.err))
    }
}

impl Repo {
    pub fn run(&self, arguments: &str) -> Ran {
        run(&mut reviewrun(self.path(), arguments))
    }

    /// With this server as the user's own model.
    pub fn run_with(&self, model: &ModelServer, arguments: &str) -> Ran {
        run(reviewrun(self.path(), arguments).envs(model.variables()))
    }

    /// The JSON of a review that ends with this exit code.
    #[track_caller]
    pub fn review(&self, options: &str, code: i32) -> Value {
        self.run(&format!("review --format json {options}")).expect(code, &[]).json()
    }

    /// On a new branch, `work`, whose base has this policy. "" stands for the default one.
    pub fn with_policy(policy: &str) -> Self {
        let policy = if policy.is_empty() { "{}" } else { policy };
        let repo = Self::new();
        repo.write(".reviewrun.yaml", policy).branch_off("work");
        repo
    }
}

/// These fields of each item, joined by spaces.
pub fn fields(items: &Value, names: &[&str]) -> Vec<String> {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let line = |item: &Value| names.iter().map(|name| text(&item[name])).collect::<Vec<_>>().join(" ");
    items.as_array().unwrap().iter().map(line).collect()
}
