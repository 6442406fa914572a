//! What the records say of a commit. Pure.

use kube::ResourceExt;
use serde::Serialize;

use crate::api::{Merge, ReviewRecord, names};
use crate::render::explain::decision;
use crate::render::short_head;
use crate::review::conclusion::NOT_CHECKED;
use crate::review::pull::merge::CLOCK_SLACK;
use crate::review::reason::Reason;
use crate::review::record::terms::Terms;
use crate::review::record::{Entry, PastRound};
use crate::review::text::{inert_line, some_of};
use crate::review::verdict::Verdict;
use crate::review::waiver::Waiver;
use crate::source::address;

pub struct Question {
    pub commit: String,
    pub url: String,
    /// With them, `source` runs that named the same count too.
    pub terms: Option<Terms>,
}

pub struct ChangeHistory {
    pub record: ReviewRecord,
    pub waivers: Vec<Waiver>,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Verification {
    pub commit: String,
    /// `None` if no run that counts has given one.
    pub verdict: Option<Verdict>,
    pub message: String,
    pub record: Option<String>,
    pub run: Option<String>,
    /// The commit that was reviewed. After a merge it is the pull request's head.
    pub head: Option<String>,
    pub caveats: Vec<String>,
    pub waivers: Vec<Waiver>,
}

impl Verification {
    pub fn to(question: &Question, changes: &[ChangeHistory]) -> Self {
        let counted: Vec<_> = changes.iter().filter(|change| change.is_of(&question.url)).collect();
        let merged = counted.iter().find_map(|change| change.of_merge(&question.commit));
        let by_rounds = counted.iter().filter_map(|change| change.of_last_round(question));
        // Another ledger's Pass does not undo a blocker, and a review that did not finish says nothing.
        let weight =
            |answer: &Self| (answer.verdict.filter(|&verdict| verdict != Verdict::Inconclusive), answer.verdict);
        let answer = match merged {
            Some(passed) if passed.verdict == Some(Verdict::Pass) => Some(passed),
            merged => by_rounds.chain(merged).max_by_key(weight),
        };
        let answer = answer.unwrap_or_else(|| Self { message: why_none(question, changes), ..Self::default() });
        Self { commit: question.commit.clone(), ..answer }
    }

    pub fn text(&self) -> String {
        let verdict = self.verdict.map_or("no verdict".to_owned(), |verdict| verdict.to_string());
        let summary = format!("{} has {verdict}. {}", short_head(&self.commit), self.message);
        let decisions = self.waivers.iter().map(|waiver| format!("It rests on this: {}", decision(waiver)));
        let lines = [summary].into_iter().chain(self.caveats.clone()).chain(decisions);
        lines.map(|line| inert_line(&line) + "\n").collect()
    }
}

impl ChangeHistory {
    fn is_of(&self, url: &str) -> bool {
        let [own, asked] = [&*self.record.spec.url, url].map(|url| names::repository(&address::on_the_web(url)));
        // Forges ignore letter case. Another git server may not.
        own == asked || self.record.spec.pull_request.is_some() && own.eq_ignore_ascii_case(&asked)
    }

    fn merge(&self) -> Option<&Merge> {
        self.record.spec.pull_request.as_ref()?.merge.as_ref()
    }

    fn of_merge(&self, commit: &str) -> Option<Verification> {
        let spec = &self.record.spec;
        let merge = self.merge().filter(|merge| merge.commit == commit)?;
        let gated = |round: &&PastRound| round.at <= merge.at + CLOCK_SLACK && Some(round.verdict) == merge.verdict;
        let rounds = spec.ledger.rounds.iter().filter(gated);
        let round = rounds.max_by_key(|round| (spec.current.head == round.head, round.number));
        let mut answer = round.map(|round| self.of_round(round)).unwrap_or_default();
        answer.message = format!("It is the merge of {}. {}", spec.change, answer.message).trim_end().to_owned();
        Some(Verification { verdict: merge.verdict, record: Some(self.record.name_any()), ..answer })
    }

    fn of_last_round(&self, question: &Question) -> Option<Verification> {
        let spec = &self.record.spec;
        let counts = |round: &&PastRound| {
            let is_as_asked = question.terms.is_some() && round.asked == question.terms;
            let was_in_the_base = round.causes.iter().any(|cause| cause.reason == Reason::NothingToReview);
            round.head == question.commit && (spec.pull_request.is_some() || is_as_asked) && !was_in_the_base
        };
        let round = spec.ledger.rounds.iter().rfind(counts)?;
        // As when a waiver has been withdrawn.
        let is_judged_again =
            spec.current.head == round.head && spec.current.verdict.is_none() && self.merge().is_none();
        if is_judged_again && round.verdict == Verdict::Pass {
            let message =
                format!("It passed, but the run {} has started since and has added no round.", spec.current.name);
            return Some(Verification { message, record: Some(self.record.name_any()), ..Verification::default() });
        }
        Some(self.of_round(round))
    }

    fn of_round(&self, round: &PastRound) -> Verification {
        let PastRound { number, run, .. } = round;
        let source = format!("See round {number} of {}, by the run {run}.", self.record.spec.change);
        let causes = round.causes.first().map(|cause| cause.message.clone());
        let rests_on_a_person = round.caveats.iter().any(|caveat| !caveat.starts_with(NOT_CHECKED));
        let waivers = self.waivers.iter().filter(|waiver| rests_on_a_person && self.bears_on(waiver, round));
        Verification {
            verdict: Some(round.verdict),
            message: causes.into_iter().chain([source]).collect::<Vec<_>>().join(" "),
            record: Some(self.record.name_any()),
            run: Some(run.clone()),
            head: Some(round.head.clone()),
            caveats: round.caveats.clone(),
            waivers: waivers.cloned().collect(),
            ..Verification::default()
        }
    }

    fn bears_on(&self, waiver: &Waiver, round: &PastRound) -> bool {
        let stood_then = |entry: &Entry| {
            let closure = entry.finding.closure.as_ref().filter(|_| entry.finding.is_closed_by_its_reviewer());
            entry.raised_in <= round.number && closure.is_none_or(|closure| closure.round > round.number)
        };
        let entry = waiver.finding.as_ref().and_then(|id| self.record.spec.ledger.entry(id));
        waiver.holds_at(round.at)
            && waiver.head.as_ref().is_none_or(|head| *head == round.head)
            && entry.is_none_or(stood_then)
    }
}

fn why_none(question: &Question, changes: &[ChangeHistory]) -> String {
    let mut others = Vec::new();
    for change in changes {
        if !change.is_of(&question.url) {
            others.push(format!("--url {}", change.record.spec.url));
            continue;
        }
        let rounds = change.record.spec.ledger.rounds.iter().filter(|round| round.head == question.commit);
        for Terms { base, policy } in rounds.filter_map(|round| round.asked.clone()) {
            let base = format!("--base {}", base.as_deref().unwrap_or(crate::api::DEFAULT_BRANCH));
            others.push(policy.map_or(base.clone(), |policy| format!("{base} and {policy}")));
        }
    }
    others.sort();
    others.dedup();
    let wanted = match question.terms {
        Some(_) => "no pull request's run, and none under that base and policy,",
        None => "no pull request's run",
    };
    let hint = if others.is_empty() { String::new() } else { format!(" Other runs had {}.", some_of(&others)) };
    format!("In this namespace {wanted} has reviewed it for {}.{hint}", question.url)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::review::verdict::Verdict::{Inconclusive, MustFix, Pass};

    const URL: &str = "https://git.example/acme/shop";

    /// Rounds are a minute apart, and a merge comes just after the first.
    fn change(rounds: &[(&str, Verdict, Value)], more: Value) -> ChangeHistory {
        let at = |second| jiff::Timestamp::from_second(second).unwrap();
        let round = |(number, (head, verdict, asked)): (i64, &(&str, Verdict, Value))| {
            json!({
                "number": number, "run": "run", "at": at(number * 60), "head": head, "verdict": verdict, "asked": asked,
                "commits": {"base": "b", "mergeBase": "b", "head": head}, "policy": "p", "reviewers": [], "files": 1,
            })
        };
        let (head, verdict, _) = rounds.last().unwrap();
        let current = json!({"name": "run", "uid": "u", "head": head, "since": at(0), "verdict": verdict});
        let rounds: Vec<_> = (1..).zip(rounds).map(round).collect();
        let mut spec = json!({"url": URL, "change": "shop#1", "current": current, "rounds": rounds});
        json_patch::merge(&mut spec, &more);
        ChangeHistory { record: ReviewRecord::new("record", serde_json::from_value(spec).unwrap()), waivers: vec![] }
    }

    fn pull(verdicts: &[(&str, Verdict)], merge: Option<Option<Verdict>>) -> ChangeHistory {
        let rounds: Vec<_> = verdicts.iter().map(|&(head, verdict)| (head, verdict, Value::Null)).collect();
        let merge = merge
            .map(|verdict| json!({"commit": "merge", "by": "a", "at": "1970-01-01T00:01:10Z", "verdict": verdict}));
        change(&rounds, json!({"pullRequest": {"repositoryRef": "shop", "number": 1, "merge": merge}}))
    }

    fn verdict(commit: &str, terms: Value, changes: &[ChangeHistory]) -> Option<Verdict> {
        let terms = serde_json::from_value(terms).unwrap();
        Verification::to(&Question { commit: commit.into(), url: format!("{URL}.git"), terms }, changes).verdict
    }

    #[test]
    fn a_pull_request_speaks_for_its_heads_and_its_merge() {
        let cases = [
            ("its head", "a", vec![pull(&[("a", Pass)], None)], Some(Pass)),
            ("another head passed", "a", vec![pull(&[("a", MustFix), ("b", Pass)], None)], Some(MustFix)),
            ("a waiver lapsed", "a", vec![pull(&[("a", Pass), ("a", MustFix)], None)], Some(MustFix)),
            ("its merge", "merge", vec![pull(&[("a", Pass)], Some(Some(Pass)))], Some(Pass)),
            (
                "it passed too late",
                "merge",
                vec![pull(&[("a", MustFix), ("a", Pass)], Some(Some(MustFix)))],
                Some(MustFix),
            ),
            ("it was merged unreviewed", "merge", vec![pull(&[("a", Pass)], Some(None))], None),
            ("two disagree", "a", vec![pull(&[("a", MustFix)], None), pull(&[("a", Pass)], None)], Some(MustFix)),
            (
                "one did not finish",
                "a",
                vec![pull(&[("a", Pass)], None), pull(&[("a", Inconclusive)], None)],
                Some(Pass),
            ),
            ("nobody saw it", "c", vec![pull(&[("a", Pass)], Some(Some(Pass)))], None),
        ];
        for (name, commit, changes, expected) in cases {
            assert_eq!(verdict(commit, Value::Null, &changes), expected, "{name}");
        }
    }

    #[test]
    fn another_run_counts_only_under_what_the_caller_names() {
        let main = || json!({"base": "main"});
        let lax = || json!({"base": "main", "policy": "--policy-ref lax"});
        let passed = |asked, more| change(&[("a", Pass, asked)], more);
        let cases = [
            ("as named", main(), passed(main(), json!({})), Some(Pass)),
            ("nothing is named", Value::Null, passed(json!({}), json!({})), None),
            ("another base", main(), passed(json!({"base": "topic~1"}), json!({})), None),
            ("another policy", main(), passed(lax(), json!({})), None),
            (
                "a lax round came later",
                main(),
                change(&[("a", MustFix, main()), ("a", Pass, lax())], json!({})),
                Some(MustFix),
            ),
            ("from before rounds told", json!({}), passed(Value::Null, json!({})), None),
            ("another repository", main(), passed(main(), json!({"url": "https://git.example/me/shop"})), None),
            ("it is judged again", main(), passed(main(), json!({"current": {"verdict": null}})), None),
        ];
        for (name, terms, change, expected) in cases {
            assert_eq!(verdict("a", terms, &[change]), expected, "{name}");
        }
    }
}
