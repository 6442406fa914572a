//! Texts that a regular expression matches.

use fastrand::Rng;
use regex_syntax::ParserBuilder;
use regex_syntax::hir::{Class, Hir, HirKind};

const SAMPLES: usize = 8;
const LONGEST_PATTERN: usize = 600;
const LONGEST_SAMPLE: usize = 80;
/// What Python and JavaScript have and the parser lacks. What a pattern looks around at is worth trying too.
const REWRITES: [(&str, &str); 7] =
    [("(?<=", "(?:"), ("(?<!", "(?:"), ("(?=", "(?:"), ("(?!", "(?:"), (r"\Z", "$"), (r"\0", r"\x00"), (r"\1", "")];

/// None for a text that does not look like a pattern.
pub fn samples(pattern: &str) -> Vec<String> {
    let is_likely = pattern.len() > 1 && pattern.contains(['[', '\\', '|', '^', '$', '+', '*', '?']);
    if !is_likely || pattern.len() > LONGEST_PATTERN {
        return Vec::new();
    }
    let pattern = REWRITES.iter().fold(pattern.to_owned(), |pattern, (old, new)| pattern.replace(old, new));
    let parse = |is_unicode| ParserBuilder::new().unicode(is_unicode).utf8(false).build().parse(&pattern).ok();
    let Some(parsed) = parse(false).or_else(|| parse(true)) else { return Vec::new() };
    let mut random = Rng::with_seed(0);
    let sample = |_| {
        let mut text = String::new();
        write(&parsed, &mut random, &mut text);
        text
    };
    let mut samples: Vec<_> = (0..SAMPLES).map(sample).filter(|text| !text.is_empty()).collect();
    samples.sort();
    samples.dedup();
    samples
}

fn write(pattern: &Hir, random: &mut Rng, text: &mut String) {
    if text.len() > LONGEST_SAMPLE {
        return;
    }
    match pattern.kind() {
        HirKind::Empty | HirKind::Look(_) => {}
        HirKind::Literal(literal) => *text += &String::from_utf8_lossy(&literal.0),
        HirKind::Class(class) => text.extend(member(class, random)),
        HirKind::Repetition(repetition) => {
            let most = repetition.max.unwrap_or(u32::MAX).min(repetition.min.saturating_add(2));
            let count = random.u32(repetition.min..=most).min(LONGEST_SAMPLE as u32);
            (0..count).for_each(|_| write(&repetition.sub, random, text));
        }
        HirKind::Capture(capture) => write(&capture.sub, random, text),
        HirKind::Concat(parts) => parts.iter().for_each(|part| write(part, random, text)),
        HirKind::Alternation(choices) => write(&choices[random.usize(..choices.len())], random, text),
    }
}

/// A class that takes nearly anything gives a letter.
fn member(class: &Class, random: &mut Rng) -> Option<char> {
    let ranges: Vec<(u32, u32)> = match class {
        Class::Unicode(class) => class.iter().map(|range| (range.start().into(), range.end().into())).collect(),
        Class::Bytes(class) => class.iter().map(|range| (range.start().into(), range.end().into())).collect(),
    };
    let is_wide = |&(first, last): &(u32, u32)| first <= 'a'.into() && last > 126;
    if ranges.iter().any(is_wide) {
        return Some(random.lowercase());
    }
    let (first, last) = random.choice(ranges)?;
    char::from_u32(random.u32(first..=last))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn samples_match_their_pattern() {
        for pattern in [r"^ *:-+ *$", r"\d{2,}(?:px|em)", r"^[^/]+/(a|b)?$"] {
            let (samples, regex) = (samples(pattern), regex::Regex::new(pattern).unwrap());
            assert!(samples.len() > 1 && samples.iter().all(|text| regex.is_match(text)), "{pattern}: {samples:?}");
        }
        assert_eq!(samples(r"\/(?=[C]:)"), ["/C:"]);
    }
}
