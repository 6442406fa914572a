//! Go modules.

use std::path::Path;

use super::Ecosystem;
use crate::local::init::folder::Folder;
use crate::local::init::project::{Fallback, Project};
use crate::local::init::registries::{self, ask};
use crate::local::init::versions;
use crate::review::policy::ReportFormat;

/// `./...` stops at a nested module.
pub static GO: Ecosystem =
    Ecosystem { languages: "go", find: |root| root.holding("go.mod").collect(), includes: |_, _| false, read };

fn read(folder: Folder) -> anyhow::Result<Project> {
    let module = folder.text("go.mod");
    let directive = |name: &str| module.lines().find_map(|line| line.trim().strip_prefix(name));
    let needed = directive("go ").and_then(versions::first_in);
    let installed = versions::first_in(&ask(Path::new("/"), "go", &["env", "GOVERSION"]));
    let version = needed.clone().max(installed.clone());
    let tag = version.map_or("1".to_owned(), |version| format!("{}.{}", version.major, version.minor));

    let mut project = Project::new(folder, "go", format!("golang:{tag}"));
    if let Some(needed) = needed.filter(|needed| installed.as_ref().is_some_and(|installed| installed < needed)) {
        project.advice.push(format!("go.mod asks for Go {needed}, and this machine's is older."));
    }
    project.reaches_outside = module.contains("../") || folder.root().has("go.work");
    project.workspace.keep = vec!["~/.cache/go-build".to_owned()];
    let mut install = Vec::new();
    if !folder.has("vendor/modules.txt") {
        // Also with no dependency yet, so that a change can add the first.
        project.download_from("go", &registries::go(&folder.path()), &["GOPROXY"]);
        install.push("go mod download".to_owned());
    }
    install.push("# Each reviewer would otherwise compile the standard library for itself.".to_owned());
    install.push("(cd / && go build testing)".to_owned());
    let inputs = ["go.mod", "go.sum", "go.work", "go.work.sum"].map(String::from);
    project.install(&install, inputs.into());

    if folder.paths().any(|path| path.ends_with("_test.go")) {
        let fallback =
            |run: &str, difference: &str| Fallback { run: run.to_owned(), difference: difference.to_owned() };
        let fallbacks = vec![
            fallback("go test -vet=off ./...", "with `-vet=off`, which leaves vetting to its own reviewer"),
            fallback("go test -vet=off -short ./...", "with `-short`, which leaves some tests out"),
        ];
        project.add_tests("go test ./...", fallbacks);
    }
    project.add_linter("go-vet", "go vet ./... 2>&1", ReportFormat::Text);
    add_golangci_lint(folder, &mut project);
    Ok(project)
}

fn add_golangci_lint(folder: Folder, project: &mut Project) {
    if ![folder, folder.root()].iter().any(|folder| folder.has_any_starting(&[".golangci."])) {
        return;
    }
    if which::which("golangci-lint").is_err() {
        project.gaps.push("golangci-lint is configured, but is not on PATH".to_owned());
        return;
    }
    // A capped list would differ between the sides.
    let run = "golangci-lint run --max-issues-per-linter 0 --max-same-issues 0";
    project.add_linter("golangci-lint", run, ReportFormat::Text).image = Some("golangci/golangci-lint");
}
