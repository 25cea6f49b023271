//! Narrows a wrong result to the compilation that causes it, and to the passes without which it goes away.

use anyhow::{Context, Result, ensure};

use crate::Runner;

/// `options` and `program` are the two halves of a `dexel run` command that does not do what the interpreter does.
/// `passes` are those that can be switched off.
pub fn bisect(runner: &Runner, options: &[&str], program: &[&str], passes: &[&str]) -> Result<String> {
    // Without compiler threads, each run numbers its compilations alike.
    let run = |more: &[&str]| runner.dexel(&[&["run"], options, &["-Xbatch"], more, program]);
    let expected = run(&["-Xint"])?;
    let is_right = |more: &[&str]| Ok::<_, anyhow::Error>(run(more)?.agrees_with(&expected));
    ensure!(expected.status.is_some(), "the interpreter timed out");
    ensure!(is_right(&["-Xint"])?, "two runs in the interpreter differ, so there is nothing to compare with");
    ensure!(!is_right(&[])?, "with -Xbatch, the output and exit status are the interpreter's");

    let limit = |count: u32| format!("-XX:OptimizeLimit={count}");
    if !is_right(&[&limit(0)])? {
        return Ok("It is wrong with the optimizer off: look at the baseline compiler, or the image's code.".to_owned());
    }
    let (mut right, mut wrong) = (0, 16u32);
    while is_right(&[&limit(wrong)])? {
        (right, wrong) = (wrong, wrong.checked_mul(8).context("it is not wrong in every run")?);
    }
    while wrong - right > 1 {
        let middle = right.midpoint(wrong);
        *if is_right(&[&limit(middle)])? { &mut right } else { &mut wrong } = middle;
    }

    let mut narrowed = limit(wrong);
    let log = run(&[&narrowed, "-XX:+PrintCompilation"])?.output;
    let compiled: Vec<&str> = log.lines().filter_map(optimized_method).collect();
    let mut report = match compiled.get(wrong as usize - 1).or(compiled.last()) {
        Some(method) if compiled.len() >= wrong as usize => {
            let only = format!("-XX:OptimizeOnly={}", method.replace('.', "/").replace("::", "."));
            if !is_right(&[&only])? {
                narrowed = only;
            }
            format!("Compilation {wrong} is the first that makes it wrong: {method}\n")
        }
        _ => format!("Compilation {wrong} is the first that makes it wrong, and may not have finished.\n"),
    };
    let mut cures = Vec::new();
    for switch in passes.iter().map(|pass| format!("-XX:DisablePasses={pass}")).chain(["-XX:-Inline".to_owned()]) {
        if is_right(&[&narrowed, &switch])? {
            cures.push(switch);
        }
    }
    report += &format!("It is still wrong with: -Xbatch {narrowed}\n");
    Ok(if cures.is_empty() {
        report + "No pass's switch cures it: look at the graph builder and the back end."
    } else {
        report + "Each of these then cures it: " + &cures.join(" ")
    })
}

/// The method of a line of `-XX:+PrintCompilation` that announces optimized code.
fn optimized_method(line: &str) -> Option<&str> {
    let words: Vec<&str> = line.strip_suffix(" bytes)")?.split_whitespace().collect();
    words.windows(2).find(|pair| pair[0] == "4" && pair[1].contains("::")).map(|pair| pair[1])
}

#[cfg(test)]
mod tests {
    use super::optimized_method;

    #[test]
    fn only_new_optimized_code_is_counted() {
        assert_eq!(optimized_method("  91   12 %     4       p.A::run @ 7 (40 bytes)"), Some("p.A::run"));
        assert_eq!(optimized_method("  91    4       3       p.A::run (40 bytes)"), None);
        assert_eq!(optimized_method("  95   12       4       p.A::run (40 bytes)   made not entrant"), None);
    }
}
