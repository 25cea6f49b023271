//! Expands each `valueOf` that is still needed: a shared instance for a small value, or else a new one.

use dexel_bytecode::Type;

use super::{Work, clean};
use crate::{Binary, BlockId, BoxInfo, ClassId, Cond, Graph, NodeId, Op, Test, Unary};

pub(crate) fn expand(work: &mut Work) {
    let mut found = false;
    for position in 0..work.graph.order.len() {
        let block = work.graph.order[position];
        for index in (0..work.graph[block].nodes.len()).rev() {
            if let Op::Box { class, .. } = work.graph[work.graph[block].nodes[index]].op {
                let info = work.environment.box_info(class).expect("the builder was given it");
                expand_one(work.graph, block, index, class, info);
                work.graph.meter.count("box expanded");
                found = true;
            }
        }
    }
    if found {
        clean::reshape(work);
    }
}

fn expand_one(graph: &mut Graph, block: BlockId, index: usize, class: ClassId, info: BoxInfo) {
    let tail = graph.split_off(block, index + 1);
    let node = graph[block].nodes.pop().expect("the box is last");
    let (value, crate::Node { site, state, .. }) = (graph.input(node, 0), graph[node]);
    let (mut results, mut making) = (Vec::with_capacity(2), block);
    if let Some((cache, first, length)) = info.cache {
        let ty = graph[value].ty;
        let (bias, length) = (graph.constant(ty, (-first).into()), graph.constant(ty, length.into()));
        let mut index = graph.append(block, Op::Binary(Binary::Add), ty, &[value, bias], site);
        graph.append(block, Op::If(Test::Compare(Cond::Below)), Type::Void, &[index, length], site);
        let shared = graph.add_arm(block, 0.4);
        making = graph.add_arm(block, 0.6);
        if ty == Type::Long {
            index = graph.append(shared, Op::Unary(Unary::Convert), Type::Int, &[index], site);
        }
        let cache = graph.floating(Op::Object(cache), Type::Ref);
        results.push(graph.append(shared, Op::ArrayLoad(Type::Ref), Type::Ref, &[cache, index], site));
        graph.goto(shared, tail, site);
    }
    let object: NodeId = graph.append(making, Op::New(class), Type::Ref, &[], site);
    graph[object].state = state;
    graph.append(making, Op::PutField(info.value), Type::Void, &[object, value], site);
    graph.goto(making, tail, site);
    results.push(object);
    let result = graph.add_phi(tail, &results);
    graph.replace(node, result);
}
