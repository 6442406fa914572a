//! The result as Markdown that fits a comment: the verdict, must-fix first, advice folded away.

pub mod inert;

use self::inert::{code, fenced, prose};
use super::{Report, caption, details, ending, retrospective};
use crate::review::finding::{Finding, State};
use crate::review::text::count;

/// The most that GitHub takes in a check's summary.
pub const COMMENT_BYTES: usize = 65_535;
/// Room for the last line, which says what was left out.
const OMISSION_BYTES: usize = 200;

/// When room is short, an earlier one is served first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    Verdict,
    Coverage,
    MustFix,
    OnPurpose,
    Output,
    Advice,
    Artifacts,
    Closed,
}

/// Blocks are kept or dropped whole: a cut inside one could end its code early and let the text come alive.
struct Section {
    need: Need,
    opening: String,
    blocks: Vec<String>,
    closing: &'static str,
}

/// At most `budget` bytes, given a few hundred for the verdict. It says how much it leaves out.
pub fn render(reports: &[Report], budget: usize) -> String {
    let title = match reports {
        [report] => format!("## {}: {}\n\n", report.conclusion.verdict, report.tally()),
        _ => format!("## {}: the worst verdict of {} repositories\n\n", super::verdict(reports), reports.len()),
    };
    let mut sections: Vec<_> = reports.iter().flat_map(sections).collect();
    let mut room = budget.saturating_sub(title.len() + OMISSION_BYTES);
    let (mut findings, mut others) = (reports.iter().map(Report::unlisted).sum::<usize>(), 0);

    let mut by_need: Vec<_> = sections.iter_mut().collect();
    by_need.sort_by_key(|section| section.need);
    for section in by_need {
        let dropped = section.fit(&mut room);
        match section.need {
            Need::MustFix | Need::OnPurpose | Need::Advice | Need::Closed => findings += dropped,
            Need::Verdict | Need::Coverage | Need::Output | Need::Artifacts => others += dropped,
        }
    }

    let mut text = title;
    for section in sections.iter().filter(|section| !section.blocks.is_empty()) {
        text.extend([section.opening.as_str(), &section.blocks.concat(), section.closing]);
    }
    let omitted = [(findings, "finding"), (others, "other item")].into_iter().filter(|&(number, _)| number > 0);
    let omitted: Vec<_> = omitted.map(|(number, noun)| count(number, noun)).collect();
    if !omitted.is_empty() {
        text += &format!("_Omitted for lack of room: {}. The verdict counts everything._", omitted.join(" and "));
    }
    format!("{}\n", text.trim_end())
}

impl Section {
    /// Keeps the first blocks that fit, takes their size from `room`, and says how many it dropped.
    fn fit(&mut self, room: &mut usize) -> usize {
        let mut size = self.opening.len() + self.closing.len();
        let mut kept = 0;
        while let Some(block) = self.blocks.get(kept).filter(|block| size + block.len() <= *room) {
            size += block.len();
            kept += 1;
        }
        if kept > 0 {
            *room -= size;
        }
        self.blocks.split_off(kept).len()
    }
}

fn sections(report: &Report) -> Vec<Section> {
    let conclusion = &report.conclusion;
    let open = || conclusion.findings.iter().filter(|finding| finding.state == State::Open);
    let must_fix = open().filter(|found| found.blocking).map(finding).collect();
    let (on_purpose, advice): (Vec<_>, Vec<_>) =
        open().filter(|found| !found.blocking).partition(|found| found.is_on_purpose());
    let [on_purpose, advice] = [on_purpose, advice].map(|found| found.into_iter().map(finding).collect());
    let closed = conclusion.findings.iter().filter(|finding| finding.state != State::Open);
    let closed = closed.map(|finding| item("Finding", &format!("{}: {}", caption(finding), ending(finding))));

    let heading = report.repository.iter().map(|name| format!("## {}: {}\n\n", code(name), conclusion.verdict));
    let verdict = (heading.chain(conclusion.causes.iter().map(|cause| item("Why:", &cause.message))))
        .chain(conclusion.caveats.iter().map(|caveat| item("Caveat:", caveat)))
        .chain([item("Reviewed:", &report.subject), item("Policy:", &report.policy)]);
    let reviewers =
        conclusion.reviewers.iter().map(|row| item(&format!("{} {:?}:", code(&row.name), row.outcome), &row.message));
    let coverage = reviewers.chain(report.notes().into_iter().map(|note| item("Note:", &note)));
    let outputs = report.failed_outputs().map(|(name, output)| format!("{}\n\n{}\n\n", code(name), fenced("", output)));

    let growing = report.retrospective.iter().filter(|looked| looked.keeps_growing());
    let looking_back = growing.flat_map(retrospective::lines).map(|line| format!("- {}\n", prose(&line)));

    let kept: Vec<_> = report.all_kept().into_iter().map(|name| format!("- {}\n", code(name))).collect();
    let how = prose(report.artifacts.as_deref().unwrap_or_default());
    let kept_opening =
        format!("<details><summary>Logs and artifacts ({})</summary>\n\nFor these, {how}.\n\n", kept.len());

    let plain = |need, opening: &str, blocks, closing| Section { need, opening: opening.to_owned(), blocks, closing };
    let folded = |need, title: &str, blocks: Vec<_>, closing| {
        plain(need, &format!("<details><summary>{title} ({})</summary>\n\n", blocks.len()), blocks, closing)
    };
    vec![
        plain(Need::Verdict, "", verdict.collect(), "\n"),
        plain(Need::MustFix, "### Must fix\n\n", must_fix, ""),
        plain(Need::OnPurpose, "### Behavior changed on purpose\n\n", on_purpose, ""),
        folded(Need::Output, "Output of failed commands", outputs.collect(), "</details>\n\n"),
        plain(Need::Artifacts, &kept_opening, kept, "\n</details>\n\n"),
        folded(Need::Advice, "Advice", advice, "</details>\n\n"),
        folded(Need::Closed, "Fixed or set aside", closed.collect(), "\n</details>\n\n"),
        plain(Need::Output, "### Retrospective\n\n", looking_back.collect(), "\n"),
        plain(Need::Coverage, "### Reviewers\n\n", coverage.collect(), "\n"),
    ]
}

fn item(label: &str, text: &str) -> String {
    format!("- {label} {}\n", prose(text))
}

/// One open finding, ending in a blank line.
pub fn finding(finding: &Finding) -> String {
    let location = finding.location().map(|location| format!(" at {}", code(&location))).unwrap_or_default();
    let mut text =
        format!("**{}** {}{location}: {}\n\n", finding.severity, code(&finding.rule), prose(&finding.message));
    text.extend(finding.quote.iter().map(|quote| fenced("", quote) + "\n\n"));
    text.extend(details(finding).map(|(label, detail)| format!("_{label}:_ {}\n\n", prose(&detail))));
    text.extend(finding.proof.iter().map(|proof| format!("_proof:_\n\n{}\n\n", fenced("", proof))));
    text.extend(finding.test().map(|test| fenced("diff", &test.patch) + "\n\n"));
    text.extend(finding.suggestion.iter().map(|suggestion| match suggestion.contains('\n') {
        true => format!("_help:_\n\n{}\n\n", fenced("", suggestion)),
        false => format!("_help:_ {}\n\n", prose(suggestion)),
    }));
    text + &format!("<sub>id {}, from {}</sub>\n\n", code(&finding.id), code(&finding.reviewer))
}
