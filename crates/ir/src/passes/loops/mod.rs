//! Passes over natural loops. The builder gives each header two predecessors: the entry, and then the latch.

use crate::Graph;
use crate::simplify::Effects;

/// Sets, for each loop's header, all that the loop may write.
pub(crate) fn find_effects(graph: &Graph, effects: &mut Vec<Effects>) {
    effects.clear();
    effects.resize(graph.block_count(), Effects::NONE);
    for &block in graph.order.iter().rev() {
        let Some(header) = graph[block].loop_header.some() else { continue };
        let mut written = effects[header.index()];
        graph[block].nodes.iter().for_each(|&node| written |= Effects::written_by(graph[node].op));
        effects[header.index()] = written;
        if block == header
            && let Some(outer) = graph[graph[header].dominator].loop_header.some()
        {
            effects[outer.index()] |= written;
        }
    }
}
