//! Where a source file stands on each side, what it is imported as, and the drivers that load it.

use super::outline::Language;
use super::plan::File;
use crate::review::outcome::Cause;
use crate::workspace::{BASE, SOURCE, Workspace};

/// The drivers' folder, under the workspace's root.
pub const DRIVERS: &str = "probe";

const DRIVER_FILES: [(&str, &str); 6] = [
    ("reviewrun_values.py", include_str!("drivers/reviewrun_values.py")),
    ("reviewrun_record.py", include_str!("drivers/reviewrun_record.py")),
    ("reviewrun_worker.py", include_str!("drivers/reviewrun_worker.py")),
    ("values.cjs", include_str!("drivers/values.cjs")),
    ("record.cjs", include_str!("drivers/record.cjs")),
    ("worker.cjs", include_str!("drivers/worker.cjs")),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Base,
    Head,
}

pub struct Module<'a> {
    pub file: &'a File<'a>,
    pub head: Place,
    pub base: Place,
}

pub struct Place {
    pub path: String,
    /// For Python its dotted name, and for JavaScript its path.
    pub name: String,
    /// The folder that Python's name starts from.
    pub root: String,
}

pub fn install_drivers(workspace: &mut Workspace) -> Result<(), Cause> {
    DRIVER_FILES.iter().try_for_each(|(name, text)| workspace.write(&format!("{DRIVERS}/{name}"), text.as_bytes()))
}

impl Side {
    pub fn folder(self) -> &'static str {
        if self == Self::Base { BASE } else { SOURCE }
    }

    pub fn name(self) -> &'static str {
        if self == Self::Base { "base" } else { "head" }
    }
}

impl<'a> Module<'a> {
    pub fn locate(workspace: &mut Workspace, file: &'a File<'a>) -> Result<Self, Cause> {
        let mut place = |side: Side, path: &str, text: &str| match file.language {
            Language::Python => python_place(workspace, side, path, text),
            Language::JavaScript => Ok(Place { path: path.to_owned(), name: path.to_owned(), root: String::new() }),
        };
        let head = place(Side::Head, file.path, &file.content.text)?;
        Ok(Self { file, head, base: place(Side::Base, file.base_path, &file.base_text)? })
    }

    pub fn on(&self, side: Side) -> &Place {
        if side == Side::Base { &self.base } else { &self.head }
    }

    /// The start of a script that runs the interpreter in a side's root.
    ///
    /// Python is the one that ran the tests, or else that of a virtual environment in the usual place.
    pub fn launcher(&self, workspace: &Workspace, side: Side) -> String {
        let (root, folder) = (workspace.root(), side.folder());
        let program = match self.file.language {
            Language::Python => format!(
                "PATH=$PWD/.venv/bin:$PWD/venv/bin:$PATH\n\
                 set -- \"$(cat '{root}/{DRIVERS}/python' 2>/dev/null || echo python3)\" -B"
            ),
            Language::JavaScript => "set -- node --max-old-space-size=384".to_owned(),
        };
        format!("{program}\ncd '{root}/{folder}'\n")
    }
}

/// The package starts below `src`, or else at the highest folder with an `__init__.py`.
fn python_place(workspace: &mut Workspace, side: Side, path: &str, text: &str) -> Result<Place, Cause> {
    let parts: Vec<_> = path.rsplit_once('.').map_or(path, |(stem, _)| stem).split('/').collect();
    let folders = parts.len() - 1;
    let mut packages = Vec::new();
    for depth in 0..folders {
        let marker = format!("{}/{}/__init__.py", side.folder(), parts[..=depth].join("/"));
        packages.extend(workspace.exists(&marker)?.then_some(depth));
    }
    let below_src = parts[..folders].iter().rposition(|&folder| folder == "src").filter(|it| !packages.contains(it));
    let is_relative = text.lines().any(|line| line.trim_start().starts_with("from ."));
    let alone = if is_relative { workspace.dir().matches('/').count().min(folders.saturating_sub(1)) } else { folders };
    let start = below_src.map(|depth| depth + 1).or(packages.first().copied()).unwrap_or(alone);
    let name = parts[start..].join(".");
    let name = name.strip_suffix(".__init__").unwrap_or(&name).to_owned();
    Ok(Place { path: path.to_owned(), name, root: parts[..start].join("/") })
}
