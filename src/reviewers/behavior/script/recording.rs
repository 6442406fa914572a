//! Runs the project's tests with a recorder around their calls, and reads what it wrote as seeds.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::Range;

use crate::review::change::Side;
use crate::review::languages;
use crate::review::outcome::Cause;
use crate::review::search::Search;
use crate::reviewers::behavior::language::{Seed, SeedOrigin};
use crate::reviewers::behavior::stage::{FOLDER, Stage};
use crate::reviewers::tests::runner::TestRunner;

const MOST_TEST_FILES: usize = 2000;
const LONGEST_TEST_FILE: usize = 1 << 20;
const RECORD_BYTES: usize = 128 << 20;
const LONGEST_CASE: usize = 12_000;
/// How many seeds are kept of those that run the changed functions, the changed files, and neither.
const MOST_SEEDS: [usize; 3] = [1200, 400, 500];

static FIELD: Search = Search::new(&[], r"\.([A-Za-z]\w*)(?:[^\w(]|\z)");

#[derive(Default)]
pub struct ScriptRecording {
    pub seeds: Vec<Seed>,
    /// The fields that tests read.
    pub words: BTreeSet<String>,
    pub runners: BTreeSet<TestRunner>,
    /// The files whose tests ran.
    pub hosts: BTreeSet<String>,
    /// The lines that are no calls.
    pub remarks: Vec<String>,
}

pub fn test_files(stage: &mut Stage, patterns: &[&str]) -> Result<Vec<String>, Cause> {
    let mut paths = stage.list(patterns)?;
    paths.retain(|path| languages::is_test(path) && path.starts_with(stage.workspace.dir()));
    paths.truncate(MOST_TEST_FILES);
    Ok(paths)
}

pub fn install(stage: &mut Stage, runtime: &[(&str, &str)]) -> Result<(), Cause> {
    stage.workspace.remove_file(&format!("{FOLDER}/calls"))?;
    runtime.iter().try_for_each(|(name, text)| stage.workspace.write(&format!("{FOLDER}/{name}"), text.as_bytes()))
}

/// `rewrite` is given a file's path and text, and puts the recorder into it.
pub fn record(
    stage: &mut Stage,
    test_files: &[String],
    rewrite: &dyn Fn(&str, &str) -> Option<String>,
) -> Result<ScriptRecording, Cause> {
    let mut recording = ScriptRecording::default();
    for path in test_files.iter().filter(|_| stage.suite.is_some()).collect::<Vec<_>>() {
        let Ok(Some(text)) = stage.read(path) else { continue };
        recording.words.extend(FIELD.captures(&text).map(|found| String::from_utf8_lossy(&found[1]).into_owned()));
        if let Some(rewritten) =
            Some(&text).filter(|text| text.len() < LONGEST_TEST_FILE).and_then(|it| rewrite(path, it))
        {
            stage.write(path, &rewritten)?;
        }
    }
    if let Some(coverage) = stage.measure()? {
        recording.runners.clone_from(&coverage.run.runners);
        recording.hosts = coverage.run.tests.iter().map(|test| test.id.file.clone()).collect();
        recording.hosts.retain(|path| test_files.contains(path));
    }
    stage.undo_writes()?;

    let bytes = stage.workspace.read(&format!("{FOLDER}/calls"), RECORD_BYTES)?.unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    let (calls, remarks): (Vec<_>, Vec<_>) = text.lines().partition(|line| line.contains('\t'));
    recording.remarks = remarks.into_iter().map(str::to_owned).collect();
    recording.seeds = choose(stage, &calls);
    Ok(recording)
}

/// Each line has the probes, the call's name, the test's file and the case. The result does not depend on their order.
fn choose(stage: &Stage, lines: &[&str]) -> Vec<Seed> {
    let near: HashSet<_> = stage.hunks.iter().flat_map(|hunk| stage.probes_on(Side::Head, &hunk.near.head)).collect();
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for line in lines.iter().filter(|line| line.len() <= LONGEST_CASE) {
        if let [probes, name, file, case] = line.splitn(4, '\t').collect::<Vec<_>>()[..] {
            groups.entry((probes, name)).or_default().push((case.len(), case, file));
        }
    }
    // One of each group comes before a second of any.
    let mut tiers: [Vec<_>; 3] = Default::default();
    let probes_of = |text: &str| text.split(',').filter_map(|probe| probe.parse().ok()).collect::<Vec<u32>>();
    for ((probes, _), mut cases) in groups {
        let tier = match probes_of(probes) {
            hit if hit.iter().any(|probe| near.contains(probe)) => 0,
            hit if hit.is_empty() => 2,
            _ => 1,
        };
        cases.sort_unstable();
        cases.dedup_by_key(|case| case.1);
        let count = cases.len();
        // The golden ratio spreads the turns over short and long cases.
        let turn = |index: usize| (index as f64 * 0.618_033_988_75).fract() * count as f64;
        tiers[tier].extend(cases.into_iter().enumerate().map(|(index, case)| (turn(index) as usize, case, probes)));
    }
    let mut seeds = Vec::new();
    for (mut tier, most) in tiers.into_iter().zip(MOST_SEEDS) {
        tier.sort_unstable();
        for (_, (_, case, file), probes) in tier.into_iter().take(most) {
            let Ok(case) = serde_json::from_str(case) else { continue };
            seeds.push(Seed { case, file: file.to_owned(), origin: SeedOrigin::Test, probes: Some(probes_of(probes)) });
        }
    }
    seeds
}

impl ScriptRecording {
    /// A file of tests that suits a test of this source file. Empty if there is none.
    pub fn host_for(&self, source: &str) -> String {
        let stem = source.rsplit('/').next().unwrap_or_default().split('.').next().unwrap_or_default().to_lowercase();
        let named = self.hosts.iter().find(|path| path.to_lowercase().contains(&stem));
        named.or(self.hosts.first()).cloned().unwrap_or_default()
    }
}

/// The text with each of these stretches between its two additions. Outer stretches must come before inner ones.
pub fn wrapped(text: &str, stretches: &[(Range<usize>, &str, &str)]) -> String {
    let closings = stretches.iter().rev().map(|(bytes, _, after)| (bytes.end, *after));
    let openings = stretches.iter().map(|(bytes, before, _)| (bytes.start, *before));
    let mut insertions: Vec<_> = closings.chain(openings).collect();
    insertions.sort_by_key(|insertion| insertion.0);
    let (mut rewritten, mut done) = (String::new(), 0);
    for (offset, insertion) in insertions {
        rewritten.extend([&text[done..offset], insertion]);
        done = offset;
    }
    rewritten + &text[done..]
}
