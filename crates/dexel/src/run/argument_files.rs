//! The two ways in which `java` splits text into arguments: that of `@file`, and that of environment variables.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;

/// Editors on Windows start a file with it.
const BYTE_ORDER_MARK: &[u8] = "\u{FEFF}".as_bytes();

/// Splits an `@file`. Quotes protect spaces and enable backslash escapes, a line's end closes them unless a backslash
/// continues the line, and `#` starts a comment.
pub fn split_file(text: &[u8]) -> Vec<OsString> {
    let mut bytes = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text).iter().copied().peekable();
    let is_line_end = |byte: u8| matches!(byte, b'\n' | b'\r');
    let mut words = Vec::new();
    let mut word: Option<Vec<u8>> = None;
    let mut quote = None;
    while let Some(byte) = bytes.next() {
        match byte {
            _ if is_line_end(byte) || (quote.is_none() && byte.is_ascii_whitespace()) => {
                words.extend(word.take());
                quote = None;
            }
            b'#' if quote.is_none() => {
                word = None;
                bytes.find(|&byte| is_line_end(byte));
            }
            b'"' | b'\'' if quote.is_none() => {
                word.get_or_insert_default();
                quote = Some(byte);
            }
            _ if quote == Some(byte) => quote = None,
            b'\\' if quote.is_some() => match bytes.next() {
                Some(escaped) if !is_line_end(escaped) => word.get_or_insert_default().push(unescape(escaped)),
                _ => while bytes.next_if(u8::is_ascii_whitespace).is_some() {},
            },
            _ => word.get_or_insert_default().push(byte),
        }
    }
    words.into_iter().chain(word).map(OsString::from_vec).collect()
}

fn unescape(escaped: u8) -> u8 {
    match escaped {
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'f' => b'\x0C',
        other => other,
    }
}

/// Splits at white space outside quotes, with no escapes. Gives nothing if a quote is left open.
pub fn split_quoted(text: &str) -> Option<Vec<String>> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut rest = text;
    while let Some(character) = rest.chars().next() {
        rest = &rest[character.len_utf8()..];
        match character {
            '"' | '\'' => {
                let (quoted, after) = rest.split_once(character)?;
                word.get_or_insert_default().push_str(quoted);
                rest = after;
            }
            _ if character.is_ascii_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(character),
        }
    }
    words.extend(word);
    Some(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_have_quotes_escapes_comments_and_continued_lines() {
        let text = "\u{FEFF}-cp 'a b'\r\n# none\r\nc:\\d \"e\\\\f\\n\" \"g\\\r\n   h\" \"open\n'' i\"#\"j";
        assert_eq!(split_file(text.as_bytes()), ["-cp", "a b", "c:\\d", "e\\f\n", "gh", "open", "", "i#j"]);
    }

    #[test]
    fn variables_have_only_quotes() {
        assert_eq!(split_quoted(" -Da='é \"b'c\t\\n ").unwrap(), ["-Da=é \"bc", "\\n"]);
        assert_eq!(split_quoted("'open"), None);
    }
}
