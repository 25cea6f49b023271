//! Parses the text files that name classes, into the forms that [`Options`](crate::Options) takes.

use crate::{Error, Result};
use std::fmt;

/// One line of an ART profile in its text form, such as `HSPLa/B;->run()V` or `La/B;`.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct ProfileRule {
    /// Any of `H` (hot), `S` (start-up) and `P` (after start-up).
    pub flags: String,
    /// A descriptor.
    pub class: String,
    /// A name and a descriptor; none in a rule for the class itself.
    pub method: Option<String>,
}

impl fmt::Display for ProfileRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.flags, self.class)?;
        self.method.iter().try_for_each(|method| write!(f, "->{method}"))
    }
}

/// Applies `parse` to each line that is more than a `#` comment.
fn parse_lines<T>(text: &str, expected: &str, parse: impl Fn(&str) -> Option<T>) -> Result<Vec<T>> {
    let lines = text.lines().map(|line| line.split('#').next().unwrap_or_default().trim()).zip(1..);
    let parse = |(line, number): (&str, u32)| {
        parse(line).ok_or_else(|| Error::new(format_args!("line {number} is not {expected}: {line}")))
    };
    lines.filter(|(line, _)| !line.is_empty()).map(parse).collect()
}

/// From lines such as `com/example/Main.class`.
pub fn main_dex_classes(text: &str) -> Result<Vec<String>> {
    let parse =
        |line: &str| line.strip_suffix(".class").filter(|name| !name.contains(['.', ';', '['])).map(str::to_owned);
    parse_lines(text, "a name such as com/example/Main.class", parse)
}

/// From an ART profile in its text form. Inline caches are dropped.
pub fn profile_rules(text: &str) -> Result<Vec<ProfileRule>> {
    parse_lines(text, "a rule such as HSPLcom/example/Main;->run()V", |line| {
        let rule = line.trim_start_matches(['H', 'S', 'P']);
        let (class, method) =
            rule.split_once("->").map_or((rule, None), |(class, method)| (class, method.split('+').next()));
        let flags = line[..line.len() - rule.len()].to_owned();
        let is_valid = dexel_dexfile::model::is_field_descriptor(class.as_bytes())
            && method.is_none_or(|method| method.contains('('));
        is_valid.then(|| ProfileRule { flags, class: class.to_owned(), method: method.map(str::to_owned) })
    })
}

/// The classes that an ART profile in its text form mentions, in its order.
pub fn startup_classes(text: &str) -> Result<Vec<String>> {
    let name = |rule: &ProfileRule| Some(rule.class.strip_prefix('L')?.strip_suffix(';')?.to_owned());
    Ok(profile_rules(text)?.iter().filter_map(name).collect())
}

/// From a ProGuard map: each class's obfuscated name, and its original one.
pub fn original_names(text: &str) -> Result<Vec<(String, String)>> {
    let entries = parse_lines(text, "of the form `original -> obfuscated`", |line| {
        let (before, now) = line.split_once(" -> ")?;
        Some(now.strip_suffix(':').map(|now| (now.replace('.', "/"), before.replace('.', "/"))))
    });
    Ok(entries?.into_iter().flatten().collect())
}
