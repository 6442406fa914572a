//! A reviewer's stored files. Only pictures and films are shown as such: all else is text, or a download.

/// No SVG, which can hold scripts and links.
const MEDIA: [(&str, &str); 7] = [
    ("png", "image/png"),
    ("jpg", "image/jpeg"),
    ("jpeg", "image/jpeg"),
    ("gif", "image/gif"),
    ("webp", "image/webp"),
    ("webm", "video/webm"),
    ("mp4", "video/mp4"),
];

fn media_type(name: &str) -> Option<&'static str> {
    let (_, extension) = name.rsplit_once('.')?;
    MEDIA.iter().find(|(known, _)| known.eq_ignore_ascii_case(extension)).map(|&(_, media)| media)
}

pub fn is_picture(name: &str) -> bool {
    media_type(name).is_some_and(|media| media.starts_with("image"))
}

/// Never that of a script or a page, which the browser would take for ours.
pub fn content_type(name: &str, bytes: &[u8]) -> &'static str {
    let other = if str::from_utf8(bytes).is_ok() { "text/plain; charset=utf-8" } else { "application/octet-stream" };
    media_type(name).unwrap_or(other)
}
