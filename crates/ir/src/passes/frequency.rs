//! How often each block runs, from the probabilities of branches (Wu and Larus).

use std::ops::Range;

use super::Work;
use crate::{Graph, Op};

/// An arm is cold below this share of its loop's iterations, or of the method's entries.
const COLD: f32 = 0.004;
const MOST_ITERATIONS: f32 = 1e6;
const MOST_FREQUENT: f32 = 1e20;
/// Loops nested deeper are given a fixed number of iterations, which keeps the cost linear.
const DEEPEST: u32 = 8;

pub(crate) fn estimate(work: &mut Work) {
    if std::mem::replace(&mut work.has_frequencies, true) {
        return;
    }
    let (graph, iterations) = (&mut *work.graph, &mut work.room.iterations);
    iterations.clear();
    iterations.resize(graph.block_count(), 1.0);
    for index in (0..graph.loops.len()).rev() {
        let found = graph.loops[index];
        if graph[found.header].loop_depth > DEEPEST {
            iterations[found.header.index()] = 2.0;
            continue;
        }
        propagate(graph, found.positions(), iterations);
        let mut leaving = 0.0;
        for &block in &graph.order[found.positions()] {
            let exits = graph[block].successors.iter().filter(|&&next| !found.holds(graph, next));
            leaving += exits.map(|&next| graph[block].frequency * graph[next].probability).sum::<f32>();
        }
        iterations[found.header.index()] = (1.0 / leaving).clamp(1.0, MOST_ITERATIONS);
    }
    propagate(graph, 0..graph.order.len(), iterations);
    for position in 1..graph.order.len() {
        let id = graph.order[position];
        let block = &graph[id];
        let usual = block.loop_header.some().map_or(1.0, |header| graph[header].frequency);
        let is_rare = matches!(block.predecessors[..], [from] if graph[from].successors.len() > 1)
            && block.frequency < COLD * usual
            && block.probability < 0.5;
        let gives_up = matches!(graph[graph.terminator(id)].op, Op::Deoptimize(_) | Op::Raise(_) | Op::Throw { .. });
        let mut earlier = block.predecessors.iter().filter(|&&from| graph[from].position < block.position);
        graph[id].cold = is_rare || gives_up || earlier.all(|&from| graph[from].cold);
    }
}

/// Sets the frequencies of a run of blocks, for one entry of the first.
fn propagate(graph: &mut Graph, positions: Range<usize>, iterations: &[f32]) {
    let first = graph.order[positions.start];
    graph[first].frequency = 1.0;
    for position in positions.skip(1) {
        let id = graph.order[position];
        let earlier =
            graph[id].predecessors.iter().map(|&from| &graph[from]).filter(|from| from.position < position as u32);
        let share = |from: &crate::Block| if from.successors.len() > 1 { graph[id].probability } else { 1.0 };
        let entered: f32 = earlier.map(|from| from.frequency * share(from)).sum();
        graph[id].frequency = (entered * iterations[id.index()]).min(MOST_FREQUENT);
    }
}
