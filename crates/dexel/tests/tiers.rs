//! When methods change level, and the switches that steer and show it.

#[allow(dead_code)]
mod support;

fn run(flags: &str, arguments: &str) -> String {
    let classes = support::compiled(&support::java_files("tests/tiers"));
    let mut command = support::dexel_run();
    command.args(flags.split(' ')).arg("-cp").arg(classes).arg("Warming").args(arguments.split(' '));
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Runs with `flags`, and checks the program's result against the interpreter's.
fn checked(flags: &str, arguments: &str) -> String {
    let (output, expected) = (run(flags, arguments), run("-Xint", arguments));
    assert!(output.contains(expected.trim()), "expected `{expected}` in:\n{output}");
    output
}

/// What happens to a method: its levels, with `%` for a loop's code and `-` for code that is withdrawn.
fn history(flags: &str, arguments: &str, method: &str) -> String {
    let output = checked(&format!("-Xbatch -XX:+PrintCompilation {flags}"), arguments);
    let event = |line: &str| {
        let (start, _) = line.split_once(&format!("       Warming::{method} "))?;
        let mark = if line.contains("made not entrant") {
            "-"
        } else if start.contains('%') {
            "%"
        } else {
            ""
        };
        Some(format!("{mark}{}", start.split(' ').next_back()?))
    };
    output.lines().filter_map(event).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_method_is_profiled_and_then_optimized() {
    assert_eq!(history("-Xmixed", "calls 10", "step"), "");
    assert_eq!(history("-Xmixed", "calls 1000", "step"), "3");
    assert_eq!(history("-Xmixed", "calls 20000", "step"), "3 4");
    assert_eq!(history("-Xcomp", "calls 1", "step"), "4");
}

#[test]
fn a_running_loop_is_replaced() {
    // The loop's exit has never run, so taking it withdraws the code.
    assert_eq!(history("-Xmixed", "loop 200000", "loop"), "3 %4 -4");
    assert_eq!(history("-XX:-UseOnStackReplacement", "loop 200000", "loop"), "3");
}

#[test]
fn the_highest_level_can_be_chosen() {
    for (level, expected) in ["", "1", "2", "3"].into_iter().enumerate() {
        assert_eq!(history(&format!("-XX:TieredStopAtLevel={level}"), "calls 20000", "step"), expected);
    }
}

#[test]
fn one_compiler_alone_waits_for_the_compile_threshold() {
    for (flags, arguments, method, expected) in [
        ("-client", "calls 1499", "step", ""),
        ("-client", "calls 1500", "step", "1"),
        ("-client -XX:CompileThreshold=100", "calls 100", "step", "1"),
        ("-XX:-TieredCompilation", "calls 9999", "step", "3"),
        ("-XX:-TieredCompilation", "calls 10000", "step", "3 4"),
        ("-client", "loop 13900", "loop", ""),
        ("-client", "loop 14000", "loop", "1"),
        ("-XX:-TieredCompilation", "loop 10600", "loop", "3"),
        ("-XX:-TieredCompilation", "loop 10800", "loop", "3 %4 -4"),
    ] {
        assert_eq!(history(flags, arguments, method), expected, "{flags} {arguments}");
    }
}

#[test]
fn a_failed_guess_is_not_made_again() {
    let history = history("-XX:OptimizeOnly=Warming.guess", "guesses 400000", "guess");
    assert!(history.starts_with("3 4 -4") && history.ends_with(" 4") && history.matches('-').count() <= 5, "{history}");
}

#[test]
fn a_new_subclass_deoptimizes_a_frame_that_is_waiting() {
    let flags = "-XX:OptimizeOnly=Warming.sidesAfterChange";
    assert_eq!(history(flags, "subclass 20000", "sidesAfterChange"), "3 4 -4");
}

#[test]
fn compiling_goes_on_when_the_code_cache_has_been_full() {
    let output =
        checked("-Xbatch -XX:ReservedCodeCacheSize=128k -XX:+PrintCodeCache -XX:+PrintCompilation", "library 3000");
    let (_, afterwards) = output.split_once("the code cache is full").expect("it fills");
    assert!(afterwards.lines().any(|line| line.ends_with("bytes)")));
    let most = afterwards.split_once("max_used=").and_then(|(_, rest)| rest.split_once("Kb")).unwrap().0;
    assert!(most.parse::<u32>().unwrap() <= 128);
}

#[test]
fn the_sampler_finds_hot_code_and_writes_a_profile() {
    let folder = tempfile::tempdir().unwrap();
    let profile = folder.path().join("profile");
    let output =
        run(&format!("-Xbatch -XX:+SampleHotCode -XX:+PrintCompilation --pprof={}", profile.display()), "spin 1000");
    assert!(output.contains("4       Warming::loop"), "{output}");
    let profile = String::from_utf8_lossy(&std::fs::read(profile).unwrap()).into_owned();
    assert!(["Warming.loop", "Warming.main", "Warming.java", "nanoseconds"].iter().all(|text| profile.contains(text)));
}
