use crate::log::Cause;
use crate::{KIB, MIB, Problem, diagnose, parse, render};

fn art(second: f64, label: &str, freed: u32, used: u32, capacity: u32) -> String {
    format!(
        "[{second:.3}s] {label} GC freed 9({freed}MB) AllocSpace objects, 0(0B) LOS objects, 1% free, {used}MB/{capacity}MB, paused 2ms total 3ms\n"
    )
}

fn repeated(step: f64, label: &str, freed: u32, used: u32) -> String {
    (0..30).map(|index| art(f64::from(index) * step, label, freed, used, 100)).collect()
}

fn problems(log: &str) -> Vec<Problem> {
    diagnose(&parse(log)[0]).iter().map(|finding| finding.problem).collect()
}

#[test]
fn reads_each_form_of_logcat() {
    let objects = "Background sticky concurrent mark sweep GC freed 70(3KB) AllocSpace objects, 2(1MB) LOS objects, 50% free, 4MB/8MB, paused 250us,1.500ms total 40.1ms";
    let bytes = "Background concurrent mark compact GC freed 1027KB AllocSpace bytes, 50% free, 4096KB/8MB, paused 250us,1.500ms total 1.2s";
    let prefixes = [
        "03-04 23:59:59.500   812   830 I app     : ",
        "03-04 23:59:59.500 I/art     (  812): ",
        "2031-03-04 23:59:59.500 812-830 app   com.example.app   I  ",
        "03-04 23:59:59.500 812-830/com.example.app I/art: ",
    ];
    for (prefix, body) in prefixes.iter().flat_map(|prefix| [(prefix, objects), (prefix, bytes)]) {
        let after_midnight = prefix.replace("04 23:59:59", "05 00:00:01");
        let processes = parse(&format!("noise\r\n{prefix}{body}\r\n{after_midnight}{body}\r\n"));
        let [process] = &processes[..] else { panic!("{prefix}") };
        assert_eq!((process.id, process.span()), (Some(812), Some(2000.0)), "{prefix}");
        let first = &process.collections[0];
        assert_eq!(
            (first.cause, first.freed, first.used, first.capacity),
            (Cause::Background, 1027.0 * KIB, 4.0 * MIB, 8.0 * MIB)
        );
        assert_eq!(first.pauses, [0.25, 1.5]);
    }
}

#[test]
fn keeps_dalvik_processes_apart() {
    let processes = parse(
        "D/dalvikvm( 11): GC_CONCURRENT freed 2000K, 60% free 4000K/10000K, external 1K/2K, paused 2ms+3ms\n\
         D/dalvikvm( 22): GC_FOR_ALLOC freed <1K, 50% free 5000K/10000K, paused 30ms, total 31ms\n\
         I/dalvikvm-heap( 22): Grow heap (frag case) to 12.000MB for 2000000-byte allocation\n\
         I/dalvikvm-heap( 11): Grow heap (frag case) to 20.000MB for 9000000-byte allocation\n",
    );
    let summary: Vec<_> =
        processes.iter().map(|process| (process.id, process.paused(), process.fragmentation.len())).collect();
    assert_eq!(summary, [(Some(22), 30.0, 1), (Some(11), 5.0, 0)]);
}

#[test]
fn each_problem_is_told_from_the_others() {
    assert_eq!(problems(&repeated(10.0, "Alloc young copying", 20, 10)), []);
    assert_eq!(problems(&repeated(0.1, "Alloc young copying", 20, 10)), [Problem::Churn]);
    assert_eq!(problems(&repeated(0.1, "Explicit mark compact", 20, 10)), [Problem::ExplicitCollections]);
    assert_eq!(problems(&repeated(0.1, "Alloc mark compact", 5, 95)), [Problem::HeapTooSmall]);
    assert_eq!(problems(&art(0.0, "BeforeOOM mark compact", 1, 15, 16)), [Problem::HeapTooSmall]);
    let rescued = art(0.0, "Alloc mark compact", 1, 30, 100) + "[0.1s] Compacted the heap due to fragmentation";
    assert_eq!(problems(&rescued), [Problem::Fragmentation]);
}

#[test]
fn log_text_stays_text() {
    let page =
        render("<b>.log", &parse(&format!("<script>x</script> {}", art(0.0, "BeforeOOM mark compact", 1, 2, 3))), 120);
    assert!(page.contains("&lt;script&gt;x&lt;/script&gt;") && !page.contains("<script") && !page.contains("<b>"));
}

#[test]
fn a_long_log_gives_a_small_page() {
    let log: String = (0..5000).map(|index| art(f64::from(index), "Alloc young copying", 1, 2, 3)).collect();
    assert!(render("long", &parse(&log), 60).len() < 200_000);
}
