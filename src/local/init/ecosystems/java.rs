//! Maven and Gradle projects.

use super::Ecosystem;
use crate::local::init::folder::Folder;
use crate::local::init::project::Project;
use crate::local::init::registries;

pub static JAVA: Ecosystem = Ecosystem { languages: "java kotlin groovy scala", find, includes: |_, _| true, read };

const MANIFESTS: [&str; 5] = ["pom.xml", "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"];

fn find(root: Folder) -> Vec<Folder> {
    MANIFESTS.into_iter().flat_map(|name| root.holding(name)).collect()
}

/// Both tools fetch a test's runner only when it runs, so `setup` must run the tests once.
fn read(folder: Folder) -> anyhow::Result<Project> {
    Ok(if folder.has("pom.xml") { maven(folder) } else { gradle(folder) })
}

fn maven(folder: Folder) -> Project {
    let mut project = Project::new(folder, "maven", "maven:3".to_owned());
    project.download_from("mvn", &registries::maven(&folder.path()), &[]);
    project.set_up(&["mvn -B -q dependency:go-offline", "mvn -B -q --fail-never test"].map(String::from));
    project.add_tests("mvn -B --offline test", vec![]);
    project
}

fn gradle(folder: Folder) -> Project {
    let mut project = Project::new(folder, "gradle", "gradle:jdk21".to_owned());
    project.download_from("gradle", &registries::gradle(&folder.path()), &[]);
    project.set_up(&["gradle --no-daemon -q dependencies", "gradle --no-daemon -q test || true"].map(String::from));
    project.add_tests("gradle --no-daemon --offline test", vec![]);
    project
}
