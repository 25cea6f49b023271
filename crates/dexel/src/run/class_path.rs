//! Class path wildcards.

use std::fs;
use std::path::Path;

/// Replaces each `folder/*` with the jars in that folder, in sorted order. One that matches nothing stays.
pub fn expand_wildcards(class_path: &str) -> String {
    let elements = class_path.split(':').map(|element| jars_matching(element).unwrap_or_else(|| element.to_owned()));
    elements.collect::<Vec<_>>().join(":")
}

fn jars_matching(element: &str) -> Option<String> {
    let folder = element.strip_suffix('*').filter(|folder| folder.is_empty() || folder.ends_with('/'))?;
    if Path::new(element).exists() {
        return None;
    }
    let mut jars: Vec<String> = fs::read_dir(Path::new(".").join(folder))
        .ok()?
        .filter_map(|entry| entry.ok()?.file_name().into_string().ok())
        .filter(|name| (name.ends_with(".jar") || name.ends_with(".JAR")) && !name.contains(':'))
        .map(|name| format!("{folder}{name}"))
        .collect();
    jars.sort_unstable();
    (!jars.is_empty()).then(|| jars.join(":"))
}
