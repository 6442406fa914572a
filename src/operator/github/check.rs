//! The one check. It hangs on a commit, so a head shows the worst word of all that is open on it.

use std::collections::BTreeMap;
use std::sync::Arc;

use kube::ResourceExt;

use super::records::Tracked;
use super::runs;
use super::subject::Subject;
use super::sync::{Item, Sync};
use super::trouble::Result;
use crate::api::{ReviewRepositorySpec, ReviewRun, shown};
use crate::github::check::Signal;
use crate::render::Format;
use crate::review::digest::digest;
use crate::review::outcome::Cause;
use crate::review::verdict::Verdict;

/// What one pull request or group would have its head's check say.
struct Word {
    signal: Signal,
    run: Option<Arc<ReviewRun>>,
    /// It is worth saying only to take back an earlier word. With no check at all, a merge is refused anyway.
    is_quiet: bool,
}

/// Pending outranks only a Pass.
fn gravity(verdict: Option<Verdict>) -> impl Ord {
    (verdict != Some(Verdict::Pass), verdict)
}

impl Sync<'_> {
    fn signal(&self, number: u32, verdict: Option<Verdict>, run: &str) -> Signal {
        let state = match verdict {
            None => "Reviewing",
            Some(Verdict::Pass) => "Pass",
            Some(Verdict::MustFix) => "MustFix: something must be fixed",
            Some(Verdict::NeedsHuman) => "NeedsHuman: a code owner must approve",
            Some(Verdict::Inconclusive) => "Inconclusive: the review did not finish",
            Some(Verdict::Cancelled) => "Cancelled: re-run it to review this head",
        };
        Signal { verdict, run: run.to_owned(), title: format!("#{number} {state}"), link: self.link(number) }
    }

    fn word(&self, item: &Item) -> Word {
        let (number, current) = (item.subject.number(), &item.record.current);
        let signal = match (item.held, &item.run) {
            (Some(why), _) => {
                Signal { title: format!("#{number} {why}"), ..self.signal(number, Some(Verdict::NeedsHuman), "held") }
            }
            _ if current.head != item.subject.head || item.record.state.last_event.is_none() => {
                self.signal(number, None, "due")
            }
            (None, Some(run)) => self.signal(number, run.verdict(), &current.name),
            // With its run gone, nothing would take a Pass back when an approval, a waiver or a required check falls.
            (None, None) => {
                let red = current.verdict.filter(|verdict| *verdict != Verdict::Pass);
                self.signal(number, red.or(Some(Verdict::Cancelled)), &current.name)
            }
        };
        let is_draft = item.subject.pull.as_ref().is_some_and(|pull| pull.draft);
        Word { signal, run: item.run.clone(), is_quiet: item.held.is_some() && is_draft }
    }

    /// Nothing is known of an `untracked` subject, so it keeps its head from green.
    pub async fn show_checks(&mut self, items: &[Item], untracked: &[&Subject]) -> Result<()> {
        let mut heads = BTreeMap::<String, Vec<Word>>::new();
        for item in items {
            heads.entry(item.subject.head.clone()).or_default().push(self.word(item));
        }
        for subject in untracked {
            let word = Word { signal: self.signal(subject.number(), None, "due"), run: None, is_quiet: true };
            // A head that has had its run for this base keeps its check through a passing trouble.
            let has_run =
                |record: &Tracked| record.name.starts_with(&subject.key) && record.current.head == subject.head;
            if heads.contains_key(&subject.head) || !self.open_records().any(has_run) {
                heads.entry(subject.head.clone()).or_default().push(word);
            }
        }
        let is_open = |head: &String| heads.contains_key(head) || untracked.iter().any(|subject| subject.head == *head);
        self.memory.shown.retain(|head, _| is_open(head));
        let mut worst = Vec::new();
        for (head, words) in heads {
            let is_quiet = words.iter().all(|word| word.is_quiet);
            let word = words.into_iter().max_by_key(|word| gravity(word.signal.verdict));
            worst.extend(word.map(|word| (head, Word { is_quiet, ..word })));
        }
        // A green that no longer holds is taken back first.
        worst.sort_by_key(|(_, word)| word.signal.verdict.is_some());
        for (head, word) in worst {
            let shown = self.show_check(&head, &word).await;
            self.note(shown)?;
        }
        Ok(())
    }

    async fn show_check(&mut self, head: &str, word: &Word) -> Result<()> {
        let said = digest(&(&self.check_name, &self.repo.account, word.signal.verdict, &word.signal.run), 16);
        if self.memory.shown.get(head) == Some(&said) {
            return Ok(());
        }
        self.memory.shown.remove(head);
        let shown = self.repo.own_check(&self.check_name, head).await?;
        if !shown.as_ref().map_or(word.is_quiet, |shown| self.repo.shows(shown, &word.signal)) {
            let text = self.check_text(word).await?;
            self.repo.show(&self.check_name, head, shown.as_ref(), &word.signal, &text).await?;
        }
        self.memory.shown.insert(head.to_owned(), said);
        Ok(())
    }

    async fn check_text(&self, word: &Word) -> Result<String> {
        let finished = match word.run.as_ref().filter(|run| run.verdict().is_some()) {
            Some(run) => self.runs.live(run).await?,
            None => None,
        };
        Ok(match finished {
            Some(run) => Format::Markdown.render(&[shown::report(&self.context.client, &run).await?]),
            None => word.signal.title.clone(),
        })
    }

    /// Lets go of the runs that are no longer current, once no check waits for them.
    pub async fn release_displaced(&mut self, subjects: &[Subject], items: &[Item]) -> Result<()> {
        for run in self.runs.matching(|run| runs::is_held(run) && run.verdict().is_some()) {
            let is_its = |record: &Tracked| Some(&record.current.uid) == run.metadata.uid.as_ref();
            if self.open_records().any(is_its) && !items.iter().any(|item| item.held.is_some() && is_its(&item.record))
            {
                continue;
            }
            let head = run.pull_request().map(|found| &found.head);
            let released = async {
                if subjects.iter().all(|subject| Some(&subject.head) != head) {
                    self.abandon_check(&run, &self.check_name).await?;
                }
                let cause = Cause::new("Superseded", "A newer run speaks for the pull request, or it is closed.");
                self.release(&run, Err(&cause)).await
            };
            let released = released.await;
            self.note(released)?;
        }
        Ok(())
    }

    /// Lets go of a run. If the binding's mode has changed since it began, its check under the old name ends first.
    pub async fn release(&self, run: &ReviewRun, outcome: std::result::Result<&str, &Cause>) -> Result<()> {
        if let Some(found) = run.pull_request().filter(|found| found.mode != self.binding.spec.mode) {
            let former = ReviewRepositorySpec { mode: found.mode, ..Default::default() };
            self.abandon_check(run, &former.check_name()).await?;
        }
        self.runs.release(run, outcome).await
    }

    pub async fn cancel_if_green(&self, subject: &Subject) -> Result<()> {
        let shown = self.repo.own_check(&self.check_name, &subject.head).await?;
        let Some(green) = shown.filter(|shown| shown.is_green()) else { return Ok(()) };
        let signal = self.signal(subject.number(), Some(Verdict::Cancelled), "unbound");
        let text = "The repository's binding was deleted, so nothing follows this head any more.";
        Ok(self.repo.show(&self.check_name, &subject.head, Some(&green), &signal, text).await?)
    }

    /// Ends the check of this name on the run's head, if it is pending.
    pub async fn abandon_check(&self, run: &ReviewRun, name: &str) -> Result<()> {
        let Some((found, named)) = run.pull_request().zip(run.spec.pull_request.as_ref()) else { return Ok(()) };
        let shown = match self.repo.own_check(name, &found.head).await {
            // GitHub has dropped the commit.
            Err(error) if matches!(error.status(), Some(404 | 422)) => None,
            shown => shown?,
        };
        let Some(pending) = shown.filter(|shown| shown.is_pending()) else { return Ok(()) };
        let signal = self.signal(named.number, Some(Verdict::Cancelled), &run.name_any());
        Ok(self.repo.show(name, &found.head, Some(&pending), &signal, "This check no longer gates this head.").await?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_head_is_green_only_if_all_on_it_passed() {
        use Verdict::*;
        let order = [Some(Pass), None, Some(NeedsHuman), Some(Inconclusive), Some(MustFix)];
        assert!(order.windows(2).all(|pair| gravity(pair[0]) < gravity(pair[1])));
    }
}
