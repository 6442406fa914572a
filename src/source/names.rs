//! File names: git's are bytes, and a change's are text.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// Spells bytes that are not UTF-8 as `\xe9`. No two names give the same text.
pub fn to_text(name: &[u8]) -> String {
    let mut text = String::with_capacity(name.len());
    for chunk in name.utf8_chunks() {
        text.push_str(&chunk.valid().replace(r"\x", r"\x5cx"));
        text.extend(chunk.invalid().iter().map(|byte| format!(r"\x{byte:02x}")));
    }
    text
}

/// Undoes [`to_text`].
pub fn to_bytes(text: &str) -> Vec<u8> {
    let mut pieces = text.split(r"\x");
    let mut name = pieces.next().unwrap_or_default().as_bytes().to_vec();
    for piece in pieces {
        match piece.split_at_checked(2).and_then(|(digits, rest)| Some((hex::decode(digits).ok()?, rest))) {
            Some((byte, rest)) => name.extend(byte.into_iter().chain(rest.bytes())),
            None => name.extend(r"\x".bytes().chain(piece.bytes())),
        }
    }
    name
}

pub fn as_path(name: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(name))
}

pub fn of_path(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}

/// Whether `path` is `folder` or lies under it. The empty name is the root.
pub fn is_within(path: &[u8], folder: &[u8]) -> bool {
    folder.is_empty() || path.strip_prefix(folder).is_some_and(|rest| matches!(rest.first(), None | Some(b'/')))
}

/// Whether one part of a path stays inside a checkout and out of its `.git`.
pub fn is_safe_part(part: &[u8]) -> bool {
    !matches!(part, b"" | b"." | b"..") && !part.eq_ignore_ascii_case(b".git") && !part.contains(&b'/')
}

/// The name as git writes it in a diff: in quotes, with octal escapes, if it needs them.
pub fn quote(name: &[u8]) -> String {
    let plain = |character: char| !character.is_control() && !matches!(character, '"' | '\\');
    if let Some(text) = str::from_utf8(name).ok().filter(|text| text.chars().all(plain)) {
        return text.to_owned();
    }
    let escape = |&byte: &u8| match char::from(byte) {
        character if character.is_ascii() && plain(character) => character.to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", name.iter().map(escape).collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_comes_back_from_its_text() {
        let pieces: [&[u8]; 7] = [b"", b"\\", b"x", b"e9", b"\xe9", "é".as_bytes(), b"5c"];
        for number in 0..pieces.len().pow(5) {
            let name = (0..5).map(|place| pieces[number / pieces.len().pow(place) % pieces.len()]).collect::<Vec<_>>();
            assert_eq!(to_bytes(&to_text(&name.concat())), name.concat());
        }
    }
}
