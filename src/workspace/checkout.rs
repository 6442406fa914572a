//! The files of one side that a workspace is given.

use std::io::Write;

use serde::{Deserialize, Serialize};

use crate::review::change::Side;
use crate::review::change::scope::Patterns;
use crate::review::outcome::Cause;
use crate::review::policy::Reviewer;
use crate::review::reason::Reason;
use crate::source::{CheckoutExtras, Source, Supplier};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Checkout {
    pub side: Side,
    /// Only what `install.inputs` matches.
    pub inputs_only: bool,
}

impl Checkout {
    pub fn whole(side: Side) -> Self {
        Self { side, inputs_only: false }
    }

    pub fn inputs(side: Side) -> Self {
        Self { side, inputs_only: true }
    }

    /// Gets the side's submodules and LFS files. Fails with `NoBase` if the source lacks this side.
    pub fn gather(
        self,
        source: &Source,
        reviewer: &Reviewer,
        supplier: &dyn Supplier,
    ) -> Result<CheckoutExtras, Cause> {
        if self.side == Side::Base && source.manifest().commits.merge_base.is_empty() {
            let message = "there is no base to run: a patch, a plain folder or a first commit has none";
            return Err(Cause::new(Reason::NoBase, message));
        }
        source.extras(self.side, reviewer, supplier)
    }

    /// Writes them as a tar stream, with paths from the repository's root.
    pub fn write(
        self,
        source: &Source,
        reviewer: &Reviewer,
        extras: &CheckoutExtras,
        out: &mut dyn Write,
    ) -> Result<(), Cause> {
        if !self.inputs_only {
            return source.write_side(self.side, extras, out).map_err(|error| error.cause());
        }
        let inputs = reviewer.install().map_or(&[][..], |install| &install.inputs);
        let inputs = Patterns::new(inputs).map_err(|error| Cause::new(Reason::InvalidPattern, error.to_string()))?;
        let folder = reviewer.folder_prefix();
        let is_input = |path: &str| path.strip_prefix(&folder).is_some_and(|rest| inputs.matches(rest));
        let dir = super::normalize(&reviewer.working_dir()).unwrap_or_default();
        source.write_some(self.side, extras, &is_input, &dir, out).map_err(|error| error.cause())
    }
}
