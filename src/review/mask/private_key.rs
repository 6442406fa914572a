//! Private keys in PEM and PGP armor, also when quoted, escaped or cut short.

use std::ops::Range;

use super::{Plausibility, Secret, SecretForm};
use crate::review::search::Search;

pub const WHAT: &str = "a private key";

static MARKER: Search = Search::new(&["PRIVATE KEY"], r"-----(?:BEGIN|END) [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----");
static KEY_LINE: Search = Search::new(&[], r"[A-Za-z0-9+/]{16,}=*");
/// Room for headers such as `Proc-Type`, or for the quotes and indentation between two lines.
const LONGEST_GAP: usize = 160;
/// A whole line of any real key is longer, and few names in code are.
const REAL_LINE: usize = 40;

pub fn find(text: &str) -> Vec<Secret> {
    let markers: Vec<_> = MARKER.ranges(text).collect();
    let begins = |marker: &Range<usize>| text[marker.clone()].starts_with("-----BEGIN");
    let mut secrets = Vec::new();
    for (index, marker) in markers.iter().enumerate() {
        let (previous, next) = (markers[..index].last(), markers.get(index + 1));
        let found = if begins(marker) {
            let room = marker.end..next.map_or(text.len(), |next| next.start);
            body(text, room, next.is_some_and(|next| !begins(next)))
        } else if previous.is_none() {
            headless_body(&text[..marker.start]).map(|body| (body, Plausibility::Doubtful))
        } else {
            None
        };
        let form = SecretForm::Known(WHAT);
        secrets.extend(found.map(|(value, standing)| Secret { value, label: marker.clone(), form, standing }));
    }
    secrets
}

fn body(text: &str, room: Range<usize>, is_closed: bool) -> Option<(Range<usize>, Plausibility)> {
    let (mut end, mut longest) = (room.start, 0);
    for line in KEY_LINE.ranges(&text[room.clone()]) {
        if room.start + line.start - end > LONGEST_GAP {
            break;
        }
        (end, longest) = (room.start + line.end, longest.max(line.len()));
    }
    // The last line may be short.
    if is_closed && room.end - end <= LONGEST_GAP {
        end = room.end;
    }
    let standing = if longest >= REAL_LINE { Plausibility::Real } else { Plausibility::Doubtful };
    (end > room.start).then_some((room.start..end, standing))
}

/// The lines of a key whose start was cut off, as at the head of a command's kept output.
fn headless_body(text: &str) -> Option<Range<usize>> {
    let is_base64 =
        |line: &&str| line.trim().bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte));
    let length: usize = text.split_inclusive('\n').rev().take_while(is_base64).map(str::len).sum();
    (length > 0).then(|| text.len() - length..text.len())
}
