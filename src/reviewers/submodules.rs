//! Asks a person about a submodule's new URL. Once it is merged, it is fetched with the team's credentials.

use crate::review::finding::{Finding, Severity};
use crate::source::{Submodule, address};

pub fn new_url(module: &Submodule) -> Finding {
    let message = format!(
        "The submodule {} comes from {}, which the base does not name. Nothing was fetched from there.",
        module.path,
        address::on_the_web(&module.url),
    );
    let finding = Finding::new("new-submodule-url", Severity::Critical, message);
    Finding { needs_human: true, ..finding.in_file(".gitmodules").keyed(&format!("{} {}", module.path, module.url)) }
}
