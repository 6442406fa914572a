//! The linters and type checkers that a package has configured.

use super::NodePackage;
use super::scripts::ScriptStep;
use crate::local::init::project::{Project, quoted};
use crate::review::policy::ReportFormat;
use crate::review::search::is_among;

/// A program, the package that has it, the arguments that ask for a report, and its format.
const SIMPLE: [(&str, &str, &str, ReportFormat); 4] = [
    ("xo", "xo", "--reporter json", ReportFormat::Eslint),
    ("standard", "standard", "", ReportFormat::Text),
    ("oxlint", "oxlint", "--format checkstyle", ReportFormat::Checkstyle),
    ("biome", "@biomejs/biome", "lint --reporter checkstyle --max-diagnostics none", ReportFormat::Checkstyle),
];
const TYPE_CHECKERS: [(&str, &str); 3] =
    [("vue-tsc", "vue-tsc"), ("tsc", "typescript"), ("tsgo", "@typescript/native-preview")];

/// These would rewrite the code, never end, or spoil the report.
const UNWANTED_FLAGS: &str = "--fix --cache --color --watch -w --noEmit --pretty --quiet";
const UNWANTED_OPTIONS: &str = "-f --format --reporter -o --output-file --max-warnings";

pub fn add(package: &NodePackage, project: &mut Project) {
    let steps = package.scripts().all_steps();
    let is_plain = |step: &&ScriptStep| !step.text.contains(['|', ';', '>', '$', '`', '&']);
    let calls = |program: &'static str| steps.iter().filter(is_plain).filter(move |step| step.program() == program);
    let mut add = |name: &str, command: String, format| {
        let command = command.split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
        project.add_linter(name, &package.manager.exec(&command), format);
    };

    let has_eslint_settings = package.folder.has_any_starting(&["eslint.config.", ".eslintrc"])
        || package.manifest["eslintConfig"].is_object();
    if package.depends_on("eslint") && has_eslint_settings {
        let files = calls("eslint").next().map_or(".".to_owned(), arguments);
        add("eslint", format!("eslint --format json {files}"), ReportFormat::Eslint);
    }
    for (program, dependency, report, format) in SIMPLE {
        if package.depends_on(dependency) {
            // Biome's arguments start with a command of its own.
            let files = calls(program).next().filter(|step| step.program() != "biome").map(arguments);
            add(program, format!("{program} {report} {}", files.unwrap_or_default()), format);
        }
    }

    let mut installed = TYPE_CHECKERS.into_iter().filter(|(_, dependency)| package.depends_on(dependency));
    let own_call = installed.clone().find_map(|(program, _)| calls(program).find(|step| step.has("--noEmit")));
    let command = match (own_call, installed.next()) {
        (Some(step), _) => format!("{} --noEmit --pretty false {}", step.program(), arguments(step)),
        // Without `--build`, a file that only lists references checks nothing.
        (None, Some((program, _))) if package.folder.text("tsconfig.json").contains("\"references\"") => {
            format!("{program} --build --pretty false")
        }
        (None, Some((program, _))) if package.folder.has("tsconfig.json") => {
            format!("{program} --noEmit --pretty false")
        }
        (None, _) => {
            if package.folder.has("tsconfig.json") {
                project.gaps.push(format!("{}tsconfig.json is there, but TypeScript is no dependency", project.prefix));
            }
            return;
        }
    };
    add("types", command, ReportFormat::Text);
}

/// The project's own arguments, such as the files to check.
fn arguments(step: &ScriptStep) -> String {
    let mut kept = Vec::new();
    let mut words = step.words.iter().skip(1).peekable();
    while let Some(word) = words.next() {
        let name = word.split('=').next().unwrap_or_default();
        if is_among(word, UNWANTED_OPTIONS) {
            words.next();
        } else if is_among(name, UNWANTED_FLAGS) || is_among(name, UNWANTED_OPTIONS) {
            words.next_if(|value| is_among(value, "true false"));
        } else {
            // A pattern that the script leaves to the shell must stay so.
            let is_bare = step.text.split(' ').any(|written| written == word);
            kept.push(if is_bare { word.clone() } else { quoted(word) });
        }
    }
    kept.join(" ")
}
