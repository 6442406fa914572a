//! Follows a command to the scripts and settings files that it names, through npm scripts and Makefiles.

use std::collections::{BTreeMap, BTreeSet};

use crate::review::languages::{self, Language, SHELL};
use crate::review::search::is_among;
use crate::workspace::normalize;

/// Scripts, npm scripts and make targets. Past this many, the rest are not followed.
const MOST_FOLLOWED: usize = 200;
/// Words that stand before the program.
const PREFIXES: &str = "if then else elif do while until ! { exec env time nice xargs cross-env";
const SCRIPT_RUNNERS: &str = "npm pnpm yarn bun run-s run-p npm-run-all";
/// Options whose value is a file that steers the tool.
const FILE_OPTIONS: &str =
    "-c --config --config-file --rcfile -p --project -r --require --import --settings --baseline";
/// With these an interpreter other than a shell runs something other than the next word.
const NO_SCRIPT_OPTIONS: &str = "-m -c -e --eval --test";

#[derive(Default)]
pub struct Followed {
    /// From the repository's root. Some may not exist.
    pub files: BTreeSet<String>,
    pub reads_the_change: bool,
}

struct ScriptFollower<'a> {
    read: &'a mut dyn FnMut(&str) -> Option<String>,
    /// Each file, npm script and make target that was followed.
    seen: BTreeSet<(String, String)>,
    followed: Followed,
}

/// `dir` is where the command runs, and `read` gives a file's text by its path from the repository's root.
pub fn follow(command: &str, dir: &str, read: &mut dyn FnMut(&str) -> Option<String>) -> Followed {
    let mut follower = ScriptFollower { read, seen: BTreeSet::new(), followed: Followed::default() };
    follower.script(command, dir);
    follower.followed
}

impl ScriptFollower<'_> {
    fn script(&mut self, text: &str, dir: &str) {
        self.followed.reads_the_change |= reads_the_change(text);
        let mut dir = dir.to_owned();
        let text = text.replace("\\\n", " ");
        let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
        for command in lines.flat_map(|line| line.split([';', '&', '|', '(', ')', '`'])) {
            let words = command.split_ascii_whitespace().map(|word| word.trim_matches(['"', '\'']));
            let words: Vec<_> = words.skip_while(|word| is_among(word, PREFIXES) || word.contains('=')).collect();
            match words[..] {
                ["cd", to, ..] if !to.contains('$') => dir = normalize(&format!("{dir}/{to}")).unwrap_or(dir),
                _ => self.command(&words, &dir),
            }
        }
    }

    fn command(&mut self, words: &[&str], dir: &str) {
        if let Some(program) = words.first().filter(|program| program.contains('/')) {
            self.program(program, dir);
        }
        for (index, word) in words.iter().enumerate() {
            let rest = &words[index + 1..];
            let name = word.rsplit('/').next().unwrap_or(word);
            // `.` is also the folder that a tool is given.
            if let Some(language) = Language::run_by(name).filter(|_| index == 0 || name != ".") {
                // A shell's `-c` is followed by a command, whose first word may well be a script.
                let mut arguments =
                    rest.iter().take_while(|word| *language == SHELL || !is_among(word, NO_SCRIPT_OPTIONS));
                if let Some(script) = arguments.find(|word| !word.starts_with('-') && **word != "run") {
                    self.program(script, dir);
                }
            }
            if is_among(name, SCRIPT_RUNNERS) {
                self.npm_scripts(rest, dir);
            } else if name == "make" {
                self.make(rest, dir);
            }
            let (option, value) = word.split_once('=').unwrap_or((word, rest.first().copied().unwrap_or_default()));
            if is_among(option, FILE_OPTIONS) {
                self.followed.files.extend(inside(dir, value));
            }
        }
    }

    /// A file that is run. What a test runs is its subject, and a test in any language but the shell's is only a test.
    fn program(&mut self, word: &str, dir: &str) {
        let Some(path) = inside(dir, word).filter(|path| self.is_first_sight(path, "")) else { return };
        let Some(text) = (self.read)(&path) else { return };
        let is_shell = Language::of(&path).is_none_or(|language| *language == SHELL);
        let is_test = languages::is_test(&path);
        self.followed.reads_the_change |= reads_the_change(&text);
        if is_shell && !is_test {
            self.script(&text, dir);
        }
        if is_shell || !is_test {
            self.followed.files.insert(path);
        }
    }

    fn npm_scripts(&mut self, arguments: &[&str], dir: &str) {
        #[derive(serde::Deserialize)]
        struct Package {
            scripts: BTreeMap<String, String>,
        }
        let Some(path) = inside(dir, "package.json") else { return };
        let Some(Package { scripts }) = (self.read)(&path).and_then(|text| serde_json::from_str(&text).ok()) else {
            return;
        };
        for (name, script) in &scripts {
            let own_name = name.strip_prefix("pre").or(name.strip_prefix("post"));
            let is_named = |argument: &&str| match argument.strip_suffix('*') {
                Some(start) => name.starts_with(start),
                None => argument == name || Some(*argument) == own_name,
            };
            if arguments.iter().any(is_named) && self.is_first_sight(&path, name) {
                self.script(script, dir);
            }
        }
    }

    fn make(&mut self, arguments: &[&str], dir: &str) {
        let Some(path) = inside(dir, "Makefile") else { return };
        let Some(text) = (self.read)(&path) else { return };
        let rules = make_rules(&text);
        let named = arguments.iter().copied().filter(|word| !word.starts_with('-') && !word.contains('='));
        let mut targets: Vec<_> = named.collect();
        if targets.is_empty() {
            targets.extend(rules.iter().flat_map(|rule| &rule.targets).find(|target| !target.starts_with('.')));
        }
        while let Some(target) = targets.pop() {
            if !self.is_first_sight(&path, target) {
                continue;
            }
            for rule in rules.iter().filter(|rule| rule.targets.contains(&target)) {
                targets.extend(&rule.prerequisites);
                rule.recipe.iter().for_each(|line| self.script(line, dir));
            }
        }
    }

    fn is_first_sight(&mut self, path: &str, part: &str) -> bool {
        self.seen.len() < MOST_FOLLOWED && self.seen.insert((path.to_owned(), part.to_owned()))
    }
}

struct MakeRule<'a> {
    targets: Vec<&'a str>,
    prerequisites: Vec<&'a str>,
    recipe: Vec<&'a str>,
}

fn make_rules(text: &str) -> Vec<MakeRule<'_>> {
    let mut rules: Vec<MakeRule> = Vec::new();
    for line in text.lines() {
        if let (Some(step), Some(rule)) = (line.strip_prefix('\t'), rules.last_mut()) {
            rule.recipe.push(step.trim_start_matches(['@', '-', '+']));
        } else if let Some((targets, rest)) = line.split_once(':').filter(|(_, rest)| !rest.starts_with('=')) {
            let (prerequisites, step) = rest.split_once(';').unwrap_or((rest, ""));
            rules.push(MakeRule {
                targets: targets.split_ascii_whitespace().collect(),
                prerequisites: prerequisites.split_ascii_whitespace().collect(),
                recipe: vec![step],
            });
        }
    }
    rules
}

fn reads_the_change(text: &str) -> bool {
    text.contains("REVIEWRUN_")
}

/// The word as a path from the repository's root.
fn inside(dir: &str, word: &str) -> Option<String> {
    let word = word.strip_prefix("$PWD/").unwrap_or(word);
    if word.is_empty() || word.starts_with(['/', '-', '~']) || word.contains('$') {
        return None;
    }
    normalize(&format!("{dir}/{word}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_leads_to_the_files_that_steer_it_and_not_to_its_subjects() {
        let files = BTreeMap::from([
            ("ci.sh", "#!/bin/sh\n# sh app.sh\nif ./tools/lint; then sh ci.sh; fi"),
            ("tools/lint", "python3 -u tools/lint.py app.py"),
            ("tools/lint.py", ""),
            ("test.sh", "sh app.sh"),
            ("app.sh", ""),
            ("app.py", ""),
            ("Makefile", ".PHONY: a\nall: b\n\t@sh test.sh\nb:; ./tools/lint\nrun:\n\tpython app.py"),
            ("web/package.json", r#"{"scripts": {"pretest": "node a.js", "test": "node test.js", "x": "node b.js"}}"#),
            ("web/a.js", ""),
            ("web/b.js", ""),
            ("web/test.js", ""),
        ]);
        let cases = [
            ("CI=1 bash -e ci.sh", "ci.sh tools/lint tools/lint.py"),
            ("sh test.sh", "test.sh"),
            ("make", "test.sh tools/lint tools/lint.py"),
            ("cd web && npm test", "web/a.js"),
            ("uv run python tools/lint.py", "tools/lint.py"),
            ("eslint --config=lint/a.js . && tsc -p lint/b.json", "lint/a.js lint/b.json"),
            ("python -m mypy app.py; ruff check . app.py; grep -q good app.sh", ""),
        ];
        for (command, expected) in cases {
            let followed = follow(command, "", &mut |path| files.get(path).map(ToString::to_string));
            assert_eq!(Vec::from_iter(followed.files).join(" "), expected, "{command}");
        }
    }
}
