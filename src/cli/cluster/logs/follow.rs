//! `reviewrun logs --follow`: prints each reviewer's state and output as they come, and its result when it ends.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::Context;
use kube::ResourceExt;

use super::{Args, Output, heading, log};
use crate::api::client::in_words;
use crate::api::{ReviewRun, ReviewerStatus, names};
use crate::cli::cluster::Cluster;
use crate::cli::output::{print, print_line, remark};
use crate::protocol::stored::{StorePath, Stored};
use crate::review::text::inert;

const PAUSE: Duration = Duration::from_secs(1);
/// Any of the gateway's replicas may answer, and only one has the last piece.
const TRIES_FOR_THE_END: usize = 8;
/// How many passes in a row the API server may fail.
const FAILURES: usize = 30;

/// What has been printed of one reviewer.
#[derive(Default)]
struct PrintedLog {
    /// Starts each line of its output, where several reviewers are followed.
    prefix: String,
    heading: String,
    attempt: usize,
    /// How far into that attempt's log.
    offset: usize,
    has_ended: bool,
}

struct LogFollower<'a> {
    cluster: &'a Cluster,
    args: &'a Args,
    stored: Option<Stored>,
    last_complaint: String,
}

/// Returns the run as it was last seen.
pub async fn until_ended(cluster: &Cluster, args: &Args, mut run: ReviewRun) -> anyhow::Result<ReviewRun> {
    let mut follower = LogFollower { cluster, args, stored: None, last_complaint: String::new() };
    let mut shown = HashMap::<String, PrintedLog>::new();
    loop {
        let status = run.status.clone().unwrap_or_default();
        let wanted = args.wanted(&status)?;
        for reviewer in &wanted {
            let prefix = if wanted.len() > 1 { format!("{} | ", reviewer.row.name) } else { String::new() };
            let own = shown.entry(reviewer.row.name.clone()).or_insert(PrintedLog { prefix, ..PrintedLog::default() });
            follower.show(&run, reviewer, own).await?;
        }
        if status.verdict.is_some() || !shown.is_empty() && shown.values().all(|each| each.has_ended) {
            return Ok(run);
        }
        run = follower.next_version(&run).await?;
    }
}

impl LogFollower<'_> {
    async fn next_version(&mut self, run: &ReviewRun) -> anyhow::Result<ReviewRun> {
        let mut failures = 0;
        loop {
            tokio::time::sleep(PAUSE).await;
            match self.cluster.api::<ReviewRun>().get_opt(&run.name_any()).await {
                Ok(next) => return next.filter(|next| next.uid() == run.uid()).context("the run was deleted"),
                Err(error) if failures == FAILURES => return Err(error.into()),
                Err(error) => self.complain(&format!("Lost sight of the run ({}); trying again.", in_words(&error))),
            }
            failures += 1;
        }
    }

    async fn show(&mut self, run: &ReviewRun, reviewer: &ReviewerStatus, shown: &mut PrintedLog) -> anyhow::Result<()> {
        if shown.has_ended {
            return Ok(());
        }
        if shown.attempt != reviewer.attempt() {
            shown.attempt = reviewer.attempt();
            shown.offset = 0;
            shown.heading.clear();
        }
        if reviewer.row.outcome.is_settled() {
            shown.has_ended = true;
            let is_whole = shown.offset > 0 && self.print_rest(run, reviewer, shown).await?;
            let output = if is_whole { Output::None } else { self.args.output() };
            return Ok(print(&log(self.cluster, reviewer, output).await?)?);
        }
        if shown.heading != heading(reviewer) {
            shown.heading = heading(reviewer);
            print_line(&shown.heading)?;
        }
        if reviewer.pod_uid.is_some() {
            self.print_news(run, reviewer, shown).await?;
        }
        Ok(())
    }

    /// Whether the log's end could be had.
    async fn print_rest(
        &mut self,
        run: &ReviewRun,
        reviewer: &ReviewerStatus,
        shown: &mut PrintedLog,
    ) -> anyhow::Result<bool> {
        for _ in 0..TRIES_FOR_THE_END {
            if self.print_news(run, reviewer, shown).await? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether that was the log's end.
    async fn print_news(
        &mut self,
        run: &ReviewRun,
        reviewer: &ReviewerStatus,
        shown: &mut PrintedLog,
    ) -> anyhow::Result<bool> {
        if self.stored.is_none() {
            self.stored = self.cluster.stored().await?;
        }
        let Some(stored) = &self.stored else { return Ok(false) };
        let folder = StorePath::of_report(&stored.namespace, &run.name_any(), &names::report(run, reviewer));
        let piece = match stored.live_log(&folder, shown.offset).await {
            Ok(Some(piece)) => piece,
            Ok(None) => return Ok(false),
            Err(error) => {
                self.complain(&format!("No output for now: {}.", in_words(&*error)));
                return Ok(false);
            }
        };
        let gap = (piece.from > shown.offset).then_some("[lines are left out here; see --full once it has ended]");
        let lines = gap.into_iter().chain(piece.text.lines());
        print(&lines.map(|line| format!("{}{}\n", shown.prefix, inert(line))).collect::<String>())?;
        shown.offset = shown.offset.max(piece.end());
        Ok(piece.is_last)
    }

    fn complain(&mut self, complaint: &str) {
        if self.last_complaint != complaint {
            remark(complaint);
            complaint.clone_into(&mut self.last_complaint);
        }
    }
}
