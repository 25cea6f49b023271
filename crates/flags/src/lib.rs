//! Tables of flags in `java`'s syntax. One table drives both the parser and the help text of a group of settings.

use std::fmt::Write;
use std::str::FromStr;

/// The value that a setter gets for `-XX:+Name` and for a flag that takes none. `-XX:-Name` gives `-`.
pub const ON: &str = "+";

pub type Setter<T> = fn(&mut T, &str) -> Result<(), String>;

/// One command-line flag that changes a `T`.
pub struct Flag<T> {
    /// The flag up to its value. A switch is written `-XX:+Name`, and `-XX:-Name` turns it off.
    pub prefix: &'static str,
    /// What stands for the value in help text; empty for a switch.
    pub value: &'static str,
    pub help: &'static str,
    set: Setter<T>,
}

pub const fn flag<T>(prefix: &'static str, value: &'static str, help: &'static str, set: Setter<T>) -> Flag<T> {
    Flag { prefix, value, help, set }
}

impl<T> Flag<T> {
    fn value_in<'a>(&self, argument: &'a str) -> Option<&'a str> {
        if !self.value.is_empty() {
            return argument.strip_prefix(self.prefix);
        }
        let turns_off =
            || argument.strip_prefix("-XX:-").is_some_and(|name| Some(name) == self.prefix.strip_prefix("-XX:+"));
        if argument == self.prefix { Some(ON) } else { turns_off().then_some("-") }
    }
}

/// Applies `argument` to `settings` and answers true if it is one of `flags`.
pub fn apply<T>(flags: &[Flag<T>], settings: &mut T, argument: &str) -> Result<bool, String> {
    let Some((flag, value)) = flags.iter().find_map(|flag| Some((flag, flag.value_in(argument)?))) else {
        return Ok(false);
    };
    (flag.set)(settings, value).map_err(|reason| format!("Invalid {argument}: {reason}"))?;
    Ok(true)
}

/// An indented line for each flag.
pub fn help<T>(flags: &[Flag<T>]) -> String {
    flags.iter().fold(String::new(), |mut text, flag| {
        let _ = writeln!(text, "  {:<40} {}", [flag.prefix, flag.value].concat(), flag.help);
        text
    })
}

pub fn assign<T>(setting: &mut T, value: Result<T, String>) -> Result<(), String> {
    *setting = value?;
    Ok(())
}

pub fn switch(setting: &mut bool, value: &str) -> Result<(), String> {
    assign(setting, Ok(value == ON))
}

pub fn number<T: FromStr>(text: &str) -> Result<T, String> {
    text.parse().map_err(|_| format!("'{text}' is not a valid number"))
}

pub fn within<T: FromStr + PartialOrd + std::fmt::Display>(text: &str, low: T, high: T) -> Result<T, String> {
    let value = number(text)?;
    if low <= value && value <= high { Ok(value) } else { Err(format!("must be from {low} to {high}")) }
}

/// A count of bytes such as `512m`.
pub fn size(text: &str) -> Result<usize, String> {
    let (digits, shift) = match text.as_bytes().last().map(u8::to_ascii_lowercase) {
        Some(b'k') => (&text[..text.len() - 1], 10),
        Some(b'm') => (&text[..text.len() - 1], 20),
        Some(b'g') => (&text[..text.len() - 1], 30),
        Some(b't') => (&text[..text.len() - 1], 40),
        _ => (text, 0),
    };
    let bytes = digits.parse::<usize>().ok().and_then(|count| count.checked_mul(1 << shift));
    bytes.ok_or_else(|| "a size is a number with an optional k, m or g".into())
}
