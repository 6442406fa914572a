//! Chooses the scenarios that are worth compiling.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::build::count_binaries;
use super::files::changed_paths;
use super::{Host, Scenario, Toolchain, identifiers};
use crate::review::outcome::Cause;
use crate::reviewers::behavior::stage::Stage;

/// These bound the time that compiling takes.
const MOST_STEPS: usize = 3000;
const MOST_BINARIES: usize = 4;

/// The changed packages' own tests. Only where those are too few or too many is the suite run, to learn which matter.
pub fn hosts(stage: &mut Stage, toolchain: &dyn Toolchain) -> Result<Vec<Host>, Cause> {
    // Another project's dependencies are not installed here.
    let mut changed = changed_paths(stage);
    changed.retain(|path| path.starts_with(stage.workspace.dir()));
    let mut files = BTreeSet::new();
    for path in &changed {
        files.extend(toolchain.tests_near(stage, path)?);
    }
    let mut hosts = toolchain.hosts(stage, &files)?;
    hosts.retain(|host| host.steps() > 0);
    let code: String = hosts.iter().flat_map(|host| &host.scenarios).map(Scenario::outline).collect();
    let called: HashSet<_> = identifiers(&code).collect();

    let is_too_much =
        hosts.iter().map(Host::steps).sum::<usize>() > MOST_STEPS || count_binaries(&hosts) > MOST_BINARIES;
    if is_too_much || hosts.is_empty() && !changed.is_empty() {
        let reaching = those_that_reach(stage, toolchain)?;
        if !reaching.is_empty() {
            hosts = reaching;
        }
    }
    for path in &changed {
        hosts.extend(toolchain.direct(stage, path, &|name| called.contains(name))?);
    }
    keep_few_binaries(&mut hosts, &changed);
    keep_few_steps(&mut hosts);
    hosts.retain(|host| host.steps() > 0);
    Ok(hosts)
}

/// The scenarios of the tests that run a changed function.
fn those_that_reach(stage: &mut Stage, toolchain: &dyn Toolchain) -> Result<Vec<Host>, Cause> {
    let lines: Vec<_> = stage.hunks.iter().flat_map(|hunk| hunk.near.head.iter().copied()).collect();
    let tests = stage.reach(&lines)?.tests;
    let mut hosts = toolchain.hosts(stage, &tests.iter().map(|test| test.file.clone()).collect())?;
    for host in &mut hosts {
        let own = tests.iter().filter(|test| test.file == host.file);
        let names: HashSet<_> = own.flat_map(|test| &test.names).collect();
        host.scenarios.retain(|scenario| scenario.test.as_ref().is_none_or(|name| names.contains(name)));
    }
    hosts.retain(|host| host.steps() > 0);
    Ok(hosts)
}

/// The tests in a changed file, or in one that is named after it, come first.
fn keep_few_binaries(hosts: &mut Vec<Host>, changed: &[String]) {
    let stems: Vec<_> = changed.iter().filter_map(|path| path.rsplit_once('.')).map(|(stem, _)| stem).collect();
    hosts.sort_by_key(|host| !stems.iter().any(|stem| host.file.starts_with(stem)));
    for host in std::mem::take(hosts) {
        hosts.push(host);
        if count_binaries(hosts) > MOST_BINARIES {
            hosts.pop();
        }
    }
}

/// The tests take turns, so that a long one cannot crowd out the others.
fn keep_few_steps(hosts: &mut [Host]) {
    let mut queue = Vec::new();
    for (number, host) in hosts.iter_mut().enumerate() {
        let mut steps_of_test = HashMap::new();
        for scenario in std::mem::take(&mut host.scenarios) {
            let earlier: &mut usize = steps_of_test.entry(scenario.test.clone()).or_default();
            let turn = *earlier;
            *earlier += scenario.steps.len();
            queue.push((turn, number, scenario));
        }
    }
    queue.sort_by_key(|&(turn, ..)| turn);
    let mut steps = 0;
    for (_, number, scenario) in queue {
        if steps + scenario.steps.len() <= MOST_STEPS {
            steps += scenario.steps.len();
            hosts[number].scenarios.push(scenario);
        }
    }
}
