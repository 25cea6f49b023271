//! The tables of identifiers, with the strings and type lists that they point at.

use super::indexes::Indexes;
use super::section::{Link, Put, Section};
use crate::IndexKind;
use crate::layout::{HEADER_SIZE, section};
use crate::model::*;

pub struct Tables {
    pub strings: Section,
    pub types: Section,
    pub protos: Section,
    pub fields: Section,
    pub methods: Section,
    pub handles: Section,
    pub string_data: Section,
    pub type_lists: Section,
}

/// Where the tables end.
pub fn data_start(indexes: &Indexes<'_>, class_count: usize) -> usize {
    use IndexKind::*;
    let sizes = [(String, 4), (Type, 4), (Proto, 12), (Field, 8), (Method, 8), (CallSite, 4), (MethodHandle, 8)];
    HEADER_SIZE + 32 * class_count + sizes.iter().map(|&(kind, size)| size * indexes.ids(kind).len()).sum::<usize>()
}

pub fn type_list(indexes: &Indexes<'_>, types: &[TypeId], lists: &mut Section) -> Link {
    if types.is_empty() {
        return Link::NONE;
    }
    lists.share(|list| {
        list.bytes.u32(types.len() as u32);
        types.iter().for_each(|&ty| list.bytes.u16(indexes.ty(ty) as u16));
    })
}

fn table(kind: u16, ids: &[u32], mut write: impl FnMut(&mut Section, u32)) -> Section {
    let mut table = Section::new(kind);
    table.bytes.reserve(8 * ids.len());
    for &id in ids {
        table.begin();
        write(&mut table, id);
    }
    table
}

fn string_data(indexes: &Indexes<'_>) -> (Section, Vec<Link>) {
    let mut data = Section::new(section::STRING_DATA);
    data.bytes.reserve(indexes.strings.iter().map(|string| string.0.len() + 3).sum());
    let mut links = vec![Link::NONE; indexes.strings.len()];
    for wanted in [true, false] {
        for (link, &(text, _)) in links.iter_mut().zip(&indexes.strings).filter(|(_, string)| string.1 == wanted) {
            *link = data.begin();
            let units =
                if text.is_ascii() { text.len() } else { text.iter().filter(|&&byte| byte & 0xc0 != 0x80).count() };
            data.bytes.uleb(units as u32);
            data.bytes.extend_from_slice(text);
            data.bytes.push(0);
        }
    }
    (data, links)
}

impl Tables {
    pub fn encode(indexes: &Indexes<'_>) -> Tables {
        let items = indexes.items;
        let (string_data, links) = string_data(indexes);
        let mut type_lists = Section::new(section::TYPE_LISTS);
        let member = |out: &mut Section, class: TypeId, middle: u32, name: StringId| {
            out.bytes.u32(indexes.ty(class) | middle << 16);
            out.bytes.u32(indexes.string(name));
        };
        Tables {
            strings: table(section::STRING_IDS, indexes.ids(IndexKind::String), |out, id| {
                out.link(section::STRING_DATA, links[indexes.string(StringId(id)) as usize]);
            }),
            types: table(section::TYPE_IDS, indexes.ids(IndexKind::Type), |out, id| {
                out.bytes.u32(indexes.string(StringId(id)))
            }),
            protos: table(section::PROTO_IDS, indexes.ids(IndexKind::Proto), |out, id| {
                let proto = items.proto(ProtoId(id));
                out.bytes.u32(indexes.string(proto.shorty));
                out.bytes.u32(indexes.ty(proto.return_type));
                out.link(section::TYPE_LISTS, type_list(indexes, &proto.parameters, &mut type_lists));
            }),
            fields: table(section::FIELD_IDS, indexes.ids(IndexKind::Field), |out, id| {
                let field = items.field(FieldId(id));
                member(out, field.class, indexes.ty(field.ty), field.name);
            }),
            methods: table(section::METHOD_IDS, indexes.ids(IndexKind::Method), |out, id| {
                let method = items.method(MethodId(id));
                member(out, method.class, indexes.proto(method.proto), method.name);
            }),
            handles: table(section::METHOD_HANDLES, indexes.ids(IndexKind::MethodHandle), |out, id| {
                let handle = items.handle(HandleId(id));
                out.bytes.u32(handle.kind as u32);
                out.bytes.u32(match handle.member {
                    Member::Field(field) => indexes.field(field),
                    Member::Method(method) => indexes.method(method),
                });
            }),
            string_data,
            type_lists,
        }
    }
}
