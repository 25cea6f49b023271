//! HotSpot's flags that are not Dexel's own. Launch scripts are full of them: most only tune HotSpot and are accepted,
//! some mean the same as one of ours, and those whose effect a program would miss are refused.

use anyhow::{Result, bail};

const XX_NAMES: &str = include_str!("hotspot_flags.txt");

/// A flag, and ours that means the same.
const SYNONYMS: &[(&str, &str)] = &[
    ("-noverify", "-Xverify:none"),
    ("-verifyremote", "-Xverify:remote"),
    ("-verify", "-Xverify:all"),
    ("-Xfuture", "-Xverify:all"),
    ("-Xverify", "-Xverify:all"),
    ("-Xrs", "-XX:+ReduceSignalUsage"),
    ("-verbose", "-verbose:class"),
    ("-verbosegc", "-verbose:gc"),
    ("-XX:+PrintGC", "-verbose:gc"),
    ("-XX:+PrintGCDetails", "-verbose:gc"),
    ("-XX:+PerfDisableSharedMem", "-XX:-UsePerfData"),
    ("-XX:-UseCompiler", "-Xint"),
    ("-XX:+CrashOnOutOfMemoryError", "-XX:+ExitOnOutOfMemoryError"),
];

/// Old spellings of flags whose value follows without a separator.
const SIZE_SYNONYMS: &[(&str, &str)] = &[("-mx", "-Xmx"), ("-ms", "-Xms"), ("-ss", "-Xss")];

/// The starts of flags that are refused, and what Dexel lacks for them.
const REFUSED: &[(&str, &str)] = &[
    ("-agentlib:", "native agents or a debugger interface"),
    ("-agentpath:", "native agents or a debugger interface"),
    ("-Xrun", "native agents or a debugger interface"),
    ("-splash:", "splash screens"),
    ("-XX:StartFlightRecording", "a flight recorder"),
    ("-XX:Flags=", "flag files; use -XX:VMOptionsFile or @file"),
    ("-Xshare:dump", "HotSpot's class archives"),
    ("-XX:AOTMode=create", "HotSpot's class archives"),
];

/// The starts of the flags outside `-XX:` that are accepted and have no effect.
const WITHOUT_EFFECT: &[&str] = &[
    "-Xshare:",
    "-Xlog:",
    "-Xcheck:jni",
    "-Xnoclassgc",
    "-Xnoagent",
    "-Xdebug",
    "-Xmaxf",
    "-Xminf",
    "-Xoss",
    "-Xmaxjitcodesize",
    "-verbose:jni",
    "-verbose:module",
    "--illegal-access=",
];

/// Dexel's flag that does what `option` asks for.
pub fn synonym(option: &str) -> Option<String> {
    if let Some(log) = option.strip_prefix("-Xlog:") {
        return log_synonym(log);
    }
    let resized = |(old, new): &(&str, &str)| {
        let size = option.strip_prefix(old).filter(|size| size.starts_with(|c: char| c.is_ascii_digit()))?;
        Some(format!("{new}{size}"))
    };
    let exact = SYNONYMS.iter().find(|(theirs, _)| *theirs == option);
    exact.map(|(_, ours)| ours.to_string()).or_else(|| SIZE_SYNONYMS.iter().find_map(resized))
}

/// Of HotSpot's logs (`TAGS[=LEVEL],...[:OUTPUT[:...]]`) we have the collections, and the classes on standard output.
fn log_synonym(log: &str) -> Option<String> {
    let mut parts = log.split(':');
    let selections = parts.next()?;
    let selects = |tag: &str| {
        selections.split(',').any(|selection| {
            let (tags, level) = selection.split_once('=').unwrap_or((selection, "info"));
            tags.trim_end_matches('*') == tag && matches!(level, "info" | "debug" | "trace")
        })
    };
    match parts.next().unwrap_or_default().trim_start_matches("file=").trim_matches('"') {
        "" | "stdout" if selects("gc") => Some("-verbose:gc".to_owned()),
        "" | "stdout" if selects("class+load") => Some("-verbose:class".to_owned()),
        "stderr" if selects("gc") => Some("-Xloggc:/dev/stderr".to_owned()),
        file if selects("gc") => Some(format!("-Xloggc:{file}")),
        _ => None,
    }
}

/// Whether `option` is a flag of HotSpot's that can be ignored. It is an error if it is one that cannot.
pub fn has_no_effect(option: &str) -> Result<bool> {
    if let Some((_, lacking)) = REFUSED.iter().find(|(start, _)| option.starts_with(start)) {
        bail!("Option {option} is not supported: Dexel does not have {lacking}");
    }
    let Some(flag) = option.strip_prefix("-XX:") else {
        return Ok(WITHOUT_EFFECT.iter().any(|start| option.starts_with(start)));
    };
    let name = flag.strip_prefix(['+', '-']).or_else(|| Some(flag.split_once('=')?.0));
    let mut known = XX_NAMES.lines().skip(1).flat_map(|line| line.split(' '));
    Ok(name.is_some_and(|name| known.any(|known| known == name)))
}
