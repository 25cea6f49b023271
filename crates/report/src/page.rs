//! The page. It has no script and loads nothing, and all text from the log is escaped.

use std::collections::BTreeMap;
use std::fmt::Write;

use html_escape::encode_text;

use crate::log::{Collection, Process};
use crate::{bytes_text, chart, diagnose, millis_text};

const WORST_SHOWN: usize = 5;

/// The report on `processes`, read from the log called `name`, for a screen that shows `frames_per_second`.
pub fn render(name: &str, processes: &[Process], frames_per_second: u32) -> String {
    let (name, style) = (encode_text(name), include_str!("page.css"));
    let mut page = format!(
        "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\">\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\
         <title>Collections in {name}</title><style>{style}</style><main><h1>Collections in {name}</h1>\n"
    );
    let budget = 1e3 / f64::from(frames_per_second);
    for process in processes {
        if let Some(id) = process.id {
            _ = write!(page, "<h2>Process {id}</h2>");
        }
        write_findings(&mut page, process);
        write_figures(&mut page, process, budget);
        _ = write!(
            page,
            "<h3>Heap over time</h3>{}<p class=\"legend\"><i class=\"size\"></i>heap size <i class=\"used\"></i>in use \
             <i class=\"kept\"></i>after collection</p>\n<h3>Pauses</h3>{}<p class=\"legend\"><i class=\"budget\"></i>\
             one frame at {frames_per_second} a second ({}). Colours are those of the causes below.</p>\n",
            chart::heap(process),
            chart::pauses(process, budget),
            millis_text(budget),
        );
        write_causes(&mut page, process);
        write_worst(&mut page, process);
    }
    page + "</main></html>\n"
}

fn write_findings(page: &mut String, process: &Process) {
    let findings = diagnose(process);
    if findings.is_empty() {
        page.push_str(
            "<section class=\"finding healthy\"><h3>No problem found</h3><p>The log shows no churn, fragmentation, \
             full heap or habit of explicit collections.</p></section>\n",
        );
    }
    for finding in findings {
        let (title, advice, example) =
            (finding.problem.title(), finding.problem.advice(), encode_text(finding.example));
        let evidence = finding.evidence;
        _ = writeln!(
            page,
            "<section class=\"finding\"><h3>{title}</h3><p>{evidence} {advice}</p><pre>{example}</pre></section>"
        );
    }
}

fn write_figures(page: &mut String, process: &Process, budget: f64) {
    let mut pauses: Vec<f64> =
        process.collections.iter().flat_map(|collection| collection.pauses.iter().copied()).collect();
    pauses.sort_by(f64::total_cmp);
    let percentile = |percent: usize| {
        millis_text(pauses.get((pauses.len() * percent).div_ceil(100).max(1) - 1).copied().unwrap_or(0.0))
    };
    let figures = [
        ("collections", process.collections.len().to_string()),
        ("in pauses", millis_text(process.paused())),
        ("median pause", percentile(50)),
        ("99th percentile", percentile(99)),
        ("longest pause", percentile(100)),
        ("pauses over a frame", pauses.iter().filter(|&&pause| pause > budget).count().to_string()),
    ];
    page.push_str("<dl>");
    figures.iter().for_each(|(name, value)| _ = write!(page, "<div><dt>{name}</dt><dd>{value}</dd></div>"));
    page.push_str("</dl>\n");
}

fn write_causes(page: &mut String, process: &Process) {
    let mut by_label = BTreeMap::<&str, Vec<&Collection>>::new();
    process.collections.iter().for_each(|collection| by_label.entry(&collection.label).or_default().push(collection));
    page.push_str("<h3>Causes</h3><table><tr><th>Cause and collector<th>Count<th>Freed<th>In pauses<th>Longest pause");
    for (label, collections) in by_label {
        let each = |measure: fn(&Collection) -> f64| collections.iter().map(move |collection| measure(collection));
        _ = write!(
            page,
            "<tr><td><i class=\"{}\"></i>{}<td>{}<td>{}<td>{}<td>{}",
            chart::css_class(collections[0].cause),
            encode_text(label),
            collections.len(),
            bytes_text(each(|collection| collection.freed).sum()),
            millis_text(each(Collection::paused).sum()),
            millis_text(each(Collection::longest_pause).fold(0.0, f64::max)),
        );
    }
    page.push_str("</table>\n");
}

fn write_worst(page: &mut String, process: &Process) {
    let mut collections: Vec<&Collection> = process.collections.iter().collect();
    collections.sort_by(|a, b| b.longest_pause().total_cmp(&a.longest_pause()));
    page.push_str("<h3>Longest pauses</h3>");
    collections
        .iter()
        .take(WORST_SHOWN)
        .for_each(|worst| _ = writeln!(page, "<pre>{}</pre>", encode_text(&worst.line)));
}
