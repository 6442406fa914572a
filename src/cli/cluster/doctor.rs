//! `reviewrun doctor`: says what is wrong with an installation, and how to mend it.

use std::process::ExitCode;

use super::ClusterArgs;
use crate::cli::output::print_line;
use crate::operator::doctor::{Diagnosis, examine};

pub fn run(mut args: ClusterArgs) -> anyhow::Result<ExitCode> {
    args.namespace.get_or_insert_with(|| "reviewrun-system".to_owned());
    args.run(async |cluster| {
        let mut is_broken = false;
        examine(&cluster.clients.calls, &cluster.namespace, |check, finding| {
            is_broken |= matches!(finding, Diagnosis::Broken(_));
            let (mark, text) = match finding {
                Diagnosis::Fine(text) => ("ok", text),
                Diagnosis::Warning(text) => ("warning", text),
                Diagnosis::Broken(text) => ("FAILED", text),
            };
            _ = print_line(&format!("{mark:<8}{check}: {text}"));
        })
        .await?;
        Ok(u8::from(is_broken).into())
    })
}
