//! A jar's `META-INF/MANIFEST.MF`.

use crate::{Error, Result};

/// A main section, then a section for each entry that has attributes of its own.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Manifest {
    pub main: Attributes,
    pub sections: Vec<Attributes>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Attributes(Vec<(String, String)>);

impl Attributes {
    /// The value of `name`, in any case. Of several it is the last.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().rfind(|(other, _)| other.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }

    /// Adds a header whose wrapped lines were joined. They are joined as bytes, since a wrap can split a character.
    fn push(&mut self, header: &[u8], line: usize) -> Result<()> {
        let header = String::from_utf8_lossy(header);
        let (name, value) = header.split_once(": ").ok_or(Error::Manifest { line })?;
        self.0.push((name.to_owned(), value.to_owned()));
        Ok(())
    }
}

impl Manifest {
    pub const PATH: &str = "META-INF/MANIFEST.MF";

    pub fn parse(text: &[u8]) -> Result<Manifest> {
        let lines = text.split(|&byte| byte == b'\n');
        let lines = lines.flat_map(|line| line.strip_suffix(b"\r").unwrap_or(line).split(|&byte| byte == b'\r'));
        let mut lines = lines.zip(1..).peekable();
        let mut sections = vec![Attributes::default()];
        let mut section_ended = false;
        while let Some((line, number)) = lines.next() {
            if line.is_empty() {
                section_ended = true;
                continue;
            }
            let mut header = line.to_vec();
            while let Some((continuation, _)) = lines.next_if(|(line, _)| line.starts_with(b" ")) {
                header.extend_from_slice(&continuation[1..]);
            }
            if std::mem::take(&mut section_ended) {
                sections.push(Attributes::default());
            }
            sections.last_mut().expect("there is a main section").push(&header, number)?;
        }
        Ok(Manifest { main: sections.remove(0), sections })
    }

    /// The value of an attribute of the main section.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.main.get(name)
    }

    pub fn is_multi_release(&self) -> bool {
        self.get("Multi-Release").is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }
}
