//! The two charts, as inline SVG.

use std::fmt::Write;

use html_escape::encode_text;

use crate::log::{Cause, Collection, Process};
use crate::{MIB, millis_text};

const WIDTH: f64 = 960.0;
const HEIGHT: f64 = 240.0;
const LEFT: f64 = 72.0;
const RIGHT: f64 = WIDTH - 24.0;
const TOP: f64 = 12.0;
const BOTTOM: f64 = HEIGHT - 28.0;

pub fn css_class(cause: Cause) -> &'static str {
    match cause {
        Cause::Allocation => "allocation",
        Cause::Background => "background",
        Cause::Explicit => "explicit",
        Cause::BeforeOutOfMemory => "last-resort",
        Cause::Other => "other",
    }
}

/// Round values from zero to at least `end`.
fn ticks(end: f64) -> Vec<f64> {
    let magnitude = 10f64.powf((end / 5.0).log10().floor());
    let step = [1.0, 2.0, 5.0].map(|factor| factor * magnitude).into_iter().find(|step| step * 6.0 >= end);
    let step = step.unwrap_or(10.0 * magnitude);
    (0..=(end / step).ceil() as usize).map(|index| (index as f64 * step * 1e6).round() / 1e6).collect()
}

struct Chart<'a> {
    svg: String,
    top_value: f64,
    /// The collections of each column of pixels, so that the page's size does not follow the log's.
    columns: Vec<(f64, &'a [Collection])>,
}

impl<'a> Chart<'a> {
    fn new(process: &'a Process, title: &str, highest: f64, unit: &str) -> Chart<'a> {
        let mut svg = format!(r#"<svg viewBox="0 0 {WIDTH} {HEIGHT}" role="img" aria-label="{title}">"#);
        let levels = ticks(highest.max(0.01));
        let top_value = levels[levels.len() - 1];
        for level in levels {
            let y = BOTTOM - level / top_value * (BOTTOM - TOP);
            _ = write!(svg, r#"<path class="grid" d="M{LEFT} {y:.1}H{RIGHT}"/>"#);
            _ = write!(svg, r#"<text x="{}" y="{:.1}" text-anchor="end">{level} {unit}</text>"#, LEFT - 8.0, y + 4.0);
        }

        let span = process.span().filter(|&span| span > 0.0);
        let end = span.map_or((process.collections.len() as f64).max(6.0), |millis| millis / 1e3);
        let x_of = |position: f64| (LEFT + 4.0 + position / end * (RIGHT - LEFT - 8.0)).round();
        for tick in ticks(end).into_iter().filter(|&tick| tick <= end) {
            let label = if span.is_some() { format!("{tick} s") } else { format!("#{tick}") };
            _ = write!(svg, r#"<text x="{}" y="{}" text-anchor="middle">{label}</text>"#, x_of(tick), BOTTOM + 20.0);
        }
        let position = |(index, collection): (usize, &Collection)| {
            span.and(collection.time).map_or(index as f64, |time| time / 1e3)
        };
        let places: Vec<f64> = process.collections.iter().enumerate().map(position).map(x_of).collect();
        let mut rest = &process.collections[..];
        let columns = places.chunk_by(f64::eq).filter_map(|run| Some((run[0], rest.split_off(..run.len())?))).collect();
        Chart { svg, top_value, columns }
    }

    fn y(&self, value: f64) -> f64 {
        ((BOTTOM - value / self.top_value * (BOTTOM - TOP)) * 10.0).round() / 10.0
    }

    fn finish(self) -> String {
        self.svg + "</svg>"
    }
}

fn most(collections: &[Collection], measure: impl Fn(&Collection) -> f64) -> f64 {
    collections.iter().map(measure).fold(0.0, f64::max)
}

pub fn heap(process: &Process) -> String {
    let before = |collection: &Collection| (collection.used + collection.freed) / MIB;
    let highest = most(&process.collections, |collection| before(collection).max(collection.capacity / MIB));
    let mut chart = Chart::new(process, "Heap over time", highest, "MiB");
    let (mut size, mut sawtooth, mut kept) = (String::new(), String::new(), String::new());
    for &(x, collections) in &chart.columns {
        let after = chart.y(collections.iter().map(|collection| collection.used / MIB).fold(f64::MAX, f64::min));
        _ = write!(size, "{x},{} ", chart.y(most(collections, |collection| collection.capacity / MIB)));
        _ = write!(sawtooth, "{x},{} {x},{after} ", chart.y(most(collections, before)));
        _ = write!(kept, "{x},{after} ");
    }
    for (class, points) in [("used", sawtooth), ("size", size), ("kept", kept)] {
        _ = write!(chart.svg, r#"<polyline class="{class}" points="{points}"/>"#);
    }
    chart.finish()
}

pub fn pauses(process: &Process, budget: f64) -> String {
    let highest = most(&process.collections, Collection::longest_pause).max(budget * 1.1);
    let mut chart = Chart::new(process, "Pauses against the frame budget", highest, "ms");
    let width = if chart.columns.len() > 150 { 1.5 } else { 4.0 };
    for &(x, collections) in &chart.columns {
        let Some(worst) = collections.iter().max_by(|a, b| a.longest_pause().total_cmp(&b.longest_pause())) else {
            continue;
        };
        let top = chart.y(worst.longest_pause()).min(BOTTOM - 1.0);
        _ = write!(
            chart.svg,
            r#"<rect class="{}" x="{}" y="{top}" width="{width}" height="{:.1}"><title>{}: {}</title></rect>"#,
            css_class(worst.cause),
            x - width / 2.0,
            BOTTOM - top,
            encode_text(&worst.label),
            millis_text(worst.longest_pause()),
        );
    }
    let y = chart.y(budget);
    _ = write!(chart.svg, r#"<path class="budget" d="M{LEFT} {y}H{RIGHT}"/>"#);
    chart.finish()
}
