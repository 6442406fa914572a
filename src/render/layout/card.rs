//! One finding: its evidence, and what to do about it.

use super::excerpt::Excerpt;
use crate::render::reopening;
use crate::render::venue::Venue;
use crate::review::finding::Finding;
use crate::review::finding::judgement::ProofTest;
use crate::review::policy::TestRule;

/// How a reviewer's suggestion names this command, since it knows neither the id nor the run.
const ACCEPT_PLACEHOLDER: &str = "`reviewrun proof ID --accept` prints";

pub struct Card<'a> {
    pub finding: &'a Finding,
    pub evidence: Vec<Fact>,
    /// Output or a diff.
    pub proof: Option<Excerpt<'a>>,
    /// A test that shows the fault.
    pub test: Option<&'a ProofTest>,
    pub remedies: Vec<Fact>,
}

pub struct Fact {
    pub label: &'static str,
    pub text: String,
}

impl<'a> Card<'a> {
    pub fn of(finding: &'a Finding, venue: &Venue) -> Self {
        let test = finding.tests.as_ref().map(|tests| &tests.keep).or(finding.test());
        let proof = finding.proof.as_deref().filter(|_| !is_proof_the_test(finding));
        Self {
            finding,
            evidence: evidence(finding),
            proof: proof.and_then(Excerpt::of),
            test,
            remedies: remedies(finding, test, venue),
        }
    }
}

/// `behavior` repeats its test as the proof, for a reader of the JSON.
fn is_proof_the_test(finding: &Finding) -> bool {
    finding.tests.is_some() && finding.rule != TestRule::UntestedChange.id()
}

fn evidence(finding: &Finding) -> Vec<Fact> {
    let ruling = finding.judgement.as_ref().map(|judgement| format!("{:?}: {}", judgement.ruling, judgement.reason));
    let ignore = finding.ignored.as_ref().map(|ignore| format!("a comment asks to ignore it: {}", ignore.reason));
    present([
        ("trigger", finding.trigger.clone()),
        ("consequence", finding.consequence.clone()),
        ("checked", ruling),
        ("note", reopening(finding)),
        ("note", ignore),
    ])
}

fn remedies(finding: &Finding, test: Option<&ProofTest>, venue: &Venue) -> Vec<Fact> {
    let add_test = test.zip(venue.proof(&finding.id));
    let add_test = add_test.map(|(test, command)| format!("`{command} | git apply` adds a test to {}", test.path));
    present([("help", suggestion(finding, venue)), ("test", add_test)])
}

fn suggestion(finding: &Finding, venue: &Venue) -> Option<String> {
    let accept = match venue.proof(&format!("{} --accept", finding.id)) {
        Some(command) => format!("`{command}` prints"),
        None => "`--format json` gives as `tests.accept`".to_owned(),
    };
    Some(finding.suggestion.as_ref()?.replace(ACCEPT_PLACEHOLDER, &accept))
}

fn present<const N: usize>(facts: [(&'static str, Option<String>); N]) -> Vec<Fact> {
    let facts = facts.into_iter().filter_map(|(label, text)| Some(Fact { label, text: text? }));
    facts.filter(|fact| !fact.text.trim().is_empty()).collect()
}
