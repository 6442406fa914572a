//! What a checkout has beyond its repository's own objects: submodules, and the files that LFS pointers stand for.

mod laptop;
mod lfs;
mod modules;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub use self::lfs::LfsPointer;
pub use self::modules::Submodule;
use super::limits::{self, Limit};
use super::{Origin, Source, names};
use crate::review::change::scope::Patterns;
use crate::review::change::{Commits, Side};
use crate::review::ids::CommitId;
use crate::review::outcome::Cause;
use crate::review::policy::Reviewer;
use crate::review::reason::Reason;
use crate::review::text::inert_line;

const NESTING: usize = 8;

/// Gets for one repository what its objects only point to. The laptop and the gateway each have their own.
pub trait Supplier {
    /// Holds the repository's objects, and under `lfs/` those of LFS that were downloaded.
    fn git_dir(&self) -> &Path;

    /// The repository of a submodule that the base names, once it holds `commit`.
    fn submodule(&self, module: &Submodule, commit: &CommitId) -> Result<Box<dyn Supplier>, Cause>;

    /// A file with each pointer's content, in the same order.
    fn lfs_files(&self, pointers: &[LfsPointer]) -> Result<Vec<PathBuf>, Cause>;

    /// Brings the repository's tags up to date, where that is ours to do.
    fn fetch_tags(&self) {}
}

/// All of it is on this machine's disk, so writing the checkout needs no network.
#[derive(Default)]
pub struct CheckoutExtras {
    /// By the pointer's path.
    pub(super) lfs_files: BTreeMap<Vec<u8>, PathBuf>,
    /// By the submodule's path.
    pub(super) submodules: BTreeMap<Vec<u8>, (Source, CheckoutExtras)>,
}

impl Source {
    /// Gathers what the reviewer's workspace asks for. A submodule comes only from a URL that the base names.
    pub fn extras(&self, side: Side, reviewer: &Reviewer, supplier: &dyn Supplier) -> Result<CheckoutExtras, Cause> {
        let Origin::Git { trees, .. } = &self.origin else { return Ok(CheckoutExtras::default()) };
        let mut gathering = Gathering::for_reviewer(reviewer)?;
        let place = PlacedTree { source: self, tree: trees.of(side), supplier, prefix: String::new(), depth: 0 };
        gathering.gather(&place, &|_| Ok(self.modules_of_base()))
    }

    /// The head's submodules whose URLs the base does not name.
    pub fn new_submodules(&self) -> Vec<Submodule> {
        let Origin::Git { trees, .. } = &self.origin else { return Vec::new() };
        if !self.manifest.files.iter().any(|file| file.path == modules::FILE) {
            return Vec::new();
        }
        let known = self.modules_of_base();
        let mut modules = modules::read(&self.store, &trees.head).unwrap_or_default();
        modules.retain(|module| !known.iter().any(|known| known.has_url_of(module)));
        modules
    }

    /// At its tip and at the merge base. A `.gitmodules` that git cannot read names none.
    fn modules_of_base(&self) -> Vec<Submodule> {
        let Origin::Git { trees, .. } = &self.origin else { return Vec::new() };
        [&trees.base, &trees.merge_base]
            .into_iter()
            .flat_map(|tree| modules::read(&self.store, tree))
            .flatten()
            .collect()
    }
}

/// One repository's tree, and where it lies in the checkout.
struct PlacedTree<'a> {
    source: &'a Source,
    tree: &'a str,
    supplier: &'a dyn Supplier,
    /// Empty, or with a closing slash.
    prefix: String,
    depth: usize,
}

struct Gathering {
    submodules: Option<Patterns>,
    lfs: Option<Patterns>,
    /// Both kinds of pattern start here.
    folder: String,
    submodules_left: Limit,
    lfs_bytes_left: Limit,
}

/// Given a tree's submodules, those that the base has in its place.
type OfBase<'a> = &'a dyn Fn(&[Submodule]) -> Result<Vec<Submodule>, Cause>;

impl Gathering {
    fn for_reviewer(reviewer: &Reviewer) -> Result<Self, Cause> {
        let config = reviewer.workspace.clone().unwrap_or_default();
        let invalid = |error: globset::Error| Cause::new(Reason::InvalidPattern, error.to_string());
        let submodules = match &config.submodules {
            Some(patterns) if patterns.is_empty() => None,
            patterns => Some(Patterns::or_all(patterns.as_deref().unwrap_or_default()).map_err(invalid)?),
        };
        let lfs = (!config.lfs.is_empty()).then(|| Patterns::or_all(&config.lfs)).transpose().map_err(invalid)?;
        let folder = reviewer.folder_prefix();
        Ok(Self {
            submodules,
            lfs,
            folder,
            submodules_left: limits::SUBMODULES,
            lfs_bytes_left: limits::CHECKOUT_BYTES,
        })
    }

    fn wants(&self, patterns: Option<&Patterns>, path: &str) -> bool {
        patterns.is_some_and(|patterns| patterns.matches(path.strip_prefix(&self.folder).unwrap_or(path)))
    }

    fn gather(&mut self, place: &PlacedTree, of_base: OfBase) -> Result<CheckoutExtras, Cause> {
        place.supplier.fetch_tags();
        let mut extras = CheckoutExtras { lfs_files: self.lfs_files(place)?, ..CheckoutExtras::default() };
        if self.submodules.is_none() {
            return Ok(extras);
        }
        let mut modules = modules::read(&place.source.store, place.tree).map_err(|error| error.cause())?;
        modules.retain(|module| {
            !module.is_skipped && self.wants(self.submodules.as_ref(), &format!("{}{}", place.prefix, module.path))
        });
        if modules.is_empty() {
            return Ok(extras);
        }
        let of_base = of_base(&modules)?;
        for module in &modules {
            if let Some(submodule) = self.submodule(place, module, &of_base)? {
                extras.submodules.insert(names::to_bytes(&module.path), submodule);
            }
        }
        Ok(extras)
    }

    fn lfs_files(&mut self, place: &PlacedTree) -> Result<BTreeMap<Vec<u8>, PathBuf>, Cause> {
        if self.lfs.is_none() {
            return Ok(BTreeMap::new());
        }
        let wanted = |path: &str| self.wants(self.lfs.as_ref(), &format!("{}{path}", place.prefix));
        let pointers = lfs::pointers(&place.source.store, place.tree, &wanted).map_err(|error| error.cause())?;
        pointers
            .iter()
            .try_for_each(|pointer| self.lfs_bytes_left.spend(pointer.size))
            .map_err(|error| error.cause())?;
        let files = place.supplier.lfs_files(&pointers)?;
        Ok(pointers.iter().map(|pointer| names::to_bytes(&pointer.path)).zip(files).collect())
    }

    /// `None` leaves its folder empty.
    fn submodule(
        &mut self,
        parent: &PlacedTree,
        module: &Submodule,
        of_base: &[Submodule],
    ) -> Result<Option<(Source, CheckoutExtras)>, Cause> {
        let path = format!("{}{}", parent.prefix, module.path);
        let failed = |cause: Cause| {
            let message =
                format!("the submodule {path} cannot be had: {cause}. `workspace.submodules` can leave it out");
            Cause { message: inert_line(&message), ..cause }
        };
        self.submodules_left.spend(1).map_err(|error| error.cause())?;
        if parent.depth == NESTING {
            return Err(failed(Cause::new(Reason::TooLarge, format!("it is nested more than {NESTING} deep"))));
        }
        let open = |known: &Submodule, commit: &CommitId| {
            let supplier = parent.supplier.submodule(known, commit)?;
            let commits = Commits { base: commit.to_owned(), merge_base: commit.to_owned(), head: commit.to_owned() };
            let source = Source::commits(supplier.git_dir(), &commits).map_err(|error| error.cause())?;
            Ok::<_, Cause>((source, supplier))
        };

        let mut known: Vec<_> = of_base.iter().filter(|known| known.has_url_of(module)).collect();
        let (source, supplier) = match known.first() {
            Some(known) => open(known, &module.commit).map_err(failed)?,
            None if parent.depth > 0 => {
                let why = "the base does not name its URL, so it is not fetched until a person has merged this change";
                return Err(failed(Cause::new(Reason::NewSubmodule, why)));
            }
            // A person is asked about the new URL. If the repository only moved, the old one may have the commit.
            None => {
                known.extend(of_base.iter().filter(|known| known.path == module.path));
                let Some(Ok(opened)) = known.first().map(|known| open(known, &module.commit)) else { return Ok(None) };
                opened
            }
        };

        // The change chooses the commit, so its `.gitmodules` counts only as far as that of the base's commit agrees.
        let nested_of_base = |nested: &[Submodule]| {
            if known.iter().any(|known| known.commit == module.commit) {
                return Ok(nested.to_vec());
            }
            let (source, _) = open(known[0], &known[0].commit).map_err(failed)?;
            Ok(source.modules_of_base())
        };
        let Origin::Git { trees, .. } = &source.origin else { return Ok(None) };
        let place = PlacedTree {
            source: &source,
            tree: &trees.head,
            supplier: &*supplier,
            prefix: format!("{path}/"),
            depth: parent.depth + 1,
        };
        let extras = self.gather(&place, &nested_of_base)?;
        Ok(Some((source, extras)))
    }
}
