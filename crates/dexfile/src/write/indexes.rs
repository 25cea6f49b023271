//! Sorts the used items as the format demands, which gives each its index.

use super::usage::{Table, Usage};
use crate::IndexKind;
use crate::model::*;
use rayon::prelude::*;
use smallvec::SmallVec;
use std::cmp::Ordering;

pub struct Indexes<'a> {
    pub items: &'a Items,
    pub usage: &'a Usage<'a>,
    /// By index: each string, and whether start-up reads it.
    pub strings: Vec<(&'a [u8], bool)>,
}

/// Strings sort by their UTF-16 units. Modified UTF-8 keeps that order, but for the two bytes that stand for zero.
fn compare_with_zeros(a: &[u8], b: &[u8]) -> Ordering {
    let ordered = |&byte: &u8| if byte == 0xc0 { 0 } else { byte };
    a.iter().map(ordered).cmp(b.iter().map(ordered))
}

fn renumber(table: &mut Table, sorted: impl Iterator<Item = u32>) {
    for (position, id) in sorted.enumerate() {
        table.ids[position] = id;
        table.positions[id as usize] = position as u32;
    }
}

fn sort_by_key<K: Ord + Send>(usage: &mut Usage<'_>, kind: IndexKind, key: impl Fn(&Usage<'_>, u32) -> K) {
    let mut keyed: Vec<_> = usage.ids(kind).iter().map(|&id| (key(usage, id), id)).collect();
    keyed.par_sort_unstable_by(|a, b| a.0.cmp(&b.0));
    renumber(&mut usage.tables[kind as usize], keyed.into_iter().map(|(_, id)| id));
}

fn position(usage: &Usage<'_>, kind: IndexKind, id: u32) -> u32 {
    usage.tables[kind as usize].positions[id as usize]
}

impl<'a> Indexes<'a> {
    /// The first `hot_strings` strings that `usage` met are those of start-up.
    pub fn number(usage: &'a mut Usage<'_>, hot_strings: usize) -> Indexes<'a> {
        use IndexKind::{Field, Method, Proto, String, Type};
        let items = usage.items;
        let describe = |(position, &id): (usize, &u32)| {
            let text = items.string(StringId(id));
            (text, id, position < hot_strings, !text.is_ascii() && text.contains(&0xc0))
        };
        let mut strings: Vec<_> = usage.ids(String).iter().enumerate().map(describe).collect();
        strings.par_sort_unstable_by(|a, b| if a.3 | b.3 { compare_with_zeros(a.0, b.0) } else { a.0.cmp(b.0) });
        renumber(&mut usage.tables[String as usize], strings.iter().map(|string| string.1));

        let member_key = |usage: &Usage<'_>, class: TypeId, name: StringId, rest: u32| {
            u64::from(position(usage, Type, class.0)) << 48
                | u64::from(position(usage, String, name.0)) << 16
                | u64::from(rest)
        };
        sort_by_key(usage, Type, |usage, id| position(usage, String, id));
        sort_by_key(usage, Proto, |usage, id| {
            let proto = items.proto(ProtoId(id));
            let types = [&proto.return_type].into_iter().chain(&proto.parameters);
            types.map(|ty| position(usage, Type, ty.0) as u16).collect::<SmallVec<[u16; 8]>>()
        });
        sort_by_key(usage, Field, |usage, id| {
            let field = items.field(FieldId(id));
            member_key(usage, field.class, field.name, position(usage, Type, field.ty.0))
        });
        sort_by_key(usage, Method, |usage, id| {
            let method = items.method(MethodId(id));
            member_key(usage, method.class, method.name, position(usage, Proto, method.proto.0))
        });
        Indexes { items, usage, strings: strings.into_iter().map(|string| (string.0, string.2)).collect() }
    }

    /// The ids of one kind, by index.
    pub fn ids(&self, kind: IndexKind) -> &'a [u32] {
        self.usage.ids(kind)
    }

    #[inline]
    pub fn of(&self, kind: IndexKind, id: u32) -> u32 {
        position(self.usage, kind, id)
    }

    pub fn string(&self, id: StringId) -> u32 {
        self.of(IndexKind::String, id.0)
    }

    pub fn ty(&self, id: TypeId) -> u32 {
        self.of(IndexKind::Type, id.0)
    }

    pub fn proto(&self, id: ProtoId) -> u32 {
        self.of(IndexKind::Proto, id.0)
    }

    pub fn field(&self, id: FieldId) -> u32 {
        self.of(IndexKind::Field, id.0)
    }

    pub fn method(&self, id: MethodId) -> u32 {
        self.of(IndexKind::Method, id.0)
    }
}
