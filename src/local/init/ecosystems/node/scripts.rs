//! Takes the `scripts` of a `package.json` apart into the programs that they run.

use serde_json::Value;

use crate::local::init::folder::entries;
use crate::review::search::{Search, is_among};

/// Programs that read the code and run none of it.
const STATIC_CHECKS: &str = "eslint xo standard oxlint oxfmt biome prettier jshint tslint stylelint markdownlint tsd \
    vue-tsc publint attw knip size-limit eclint cspell dprint evalmd";
const GIT_HOOK_INSTALLERS: &str = "husky simple-git-hooks lefthook";
const MANAGERS: &str = "npm pnpm yarn";
/// Scripts may call each other in a circle.
const MOST_CALLS: usize = 64;

static VARIABLE: Search = Search::new(&["="], r"^\w+=");

#[derive(Clone, Copy)]
pub struct Scripts<'a>(&'a Value);

/// One of the commands that a script joins with `&&`.
pub struct ScriptStep<'a> {
    pub text: &'a str,
    /// From the program on, without variables or a launcher such as `npx`.
    pub words: Vec<String>,
}

impl<'a> Scripts<'a> {
    pub fn of(manifest: &'a Value) -> Self {
        Self(&manifest["scripts"])
    }

    fn text(self, name: &str) -> Option<&'a str> {
        self.0[name].as_str()
    }

    pub fn has(self, name: &str) -> bool {
        self.text(name).is_some()
    }

    /// Whether it is there, and is more than npm's placeholder or a git hook's installer.
    pub fn does_work(self, name: &str) -> bool {
        let is_idle =
            |step: &ScriptStep| is_among(step.program(), GIT_HOOK_INSTALLERS) || is_among(step.program(), "echo exit");
        self.has(name) && !self.steps(name).iter().all(is_idle)
    }

    pub fn runs_tests(self, name: &str) -> bool {
        self.does_work(name) && !self.steps(name).iter().all(ScriptStep::is_static_check)
    }

    /// The steps of a script and its `pre` and `post` scripts, with the scripts that they call spelled out.
    pub fn steps(self, name: &str) -> Vec<ScriptStep<'a>> {
        let mut steps = Vec::new();
        self.collect(name, &mut steps, &mut 0);
        steps
    }

    fn collect(self, name: &str, steps: &mut Vec<ScriptStep<'a>>, calls: &mut usize) {
        *calls += 1;
        let scripts = [format!("pre{name}"), name.to_owned(), format!("post{name}")];
        for step in scripts.iter().filter_map(|name| self.text(name)).flat_map(split) {
            match step.called_script().filter(|called| self.has(called) && *calls < MOST_CALLS) {
                Some(called) => self.collect(called, steps, calls),
                None => steps.push(step),
            }
        }
    }

    /// Every script's own steps. Those of `lint` and `test` come first, since CI most likely runs them.
    pub fn all_steps(self) -> Vec<ScriptStep<'a>> {
        let mut scripts: Vec<_> = entries(self.0).collect();
        scripts.sort_by_key(|(name, _)| (!is_among(name, "lint typecheck test"), name.len()));
        scripts.into_iter().filter_map(|(_, text)| text.as_str()).flat_map(split).collect()
    }
}

/// A script whose `&&` is inside quotes or parentheses, or that has `||`, stays whole.
fn split(script: &str) -> Vec<ScriptStep<'_>> {
    let is_whole = |part: &str| shlex::split(part).is_some() && part.matches('(').count() == part.matches(')').count();
    if script.contains("||") || !script.split("&&").all(is_whole) {
        return vec![ScriptStep { text: script, words: Vec::new() }];
    }
    script.split("&&").map(ScriptStep::new).collect()
}

impl<'a> ScriptStep<'a> {
    fn new(text: &'a str) -> Self {
        let is_launcher = |word: &String| VARIABLE.is_in(word) || is_among(word, "npx cross-env");
        Self { text: text.trim(), words: shlex::split(text).into_iter().flatten().skip_while(is_launcher).collect() }
    }

    pub fn program(&self) -> &str {
        self.words.first().map_or("", String::as_str)
    }

    pub fn has(&self, word: &str) -> bool {
        self.words.iter().any(|own| own == word)
    }

    /// The script that it calls with no further arguments.
    fn called_script(&self) -> Option<&str> {
        let words = self.words.iter().map(String::as_str).filter(|word| !is_among(word, "-s --silent"));
        let has_launcher = !self.text.starts_with(self.program());
        match words.collect::<Vec<_>>()[..] {
            _ if has_launcher || !is_among(self.program(), MANAGERS) => None,
            [_, "run" | "run-script", name] | [_, name] => Some(name),
            _ => None,
        }
    }

    pub fn is_static_check(&self) -> bool {
        is_among(self.program(), STATIC_CHECKS) || (is_among(self.program(), "tsc tsgo") && self.has("--noEmit"))
    }

    pub fn needs_network(&self) -> bool {
        let is_manager = is_among(self.program().split('@').next().unwrap_or_default(), MANAGERS);
        is_among(self.program(), "aud snyk codecov coveralls") || (is_manager && self.has("audit"))
    }
}
