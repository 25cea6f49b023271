//! Class definitions, their lists of members, and code.

use super::annotations::Constants;
use super::indexes::Indexes;
use super::section::{Link, Put, Section};
use super::{debug, ids, jumbo};
use crate::layout::{NO_INDEX, section};
use crate::model::*;
use crate::{Error, IndexKind, Opcode, Result, access};

pub struct Members {
    pub code: Section,
    pub debug_info: Section,
    pub class_data: Section,
    /// For each class.
    data_links: Vec<Link>,
}

impl Members {
    /// Code is the first section of data, so `data_start` gives its offsets at once; they are written as LEB128.
    pub fn encode(indexes: &Indexes<'_>, classes: &[&Class], data_start: usize) -> Result<Members> {
        let [code, debug_info, class_data] =
            [section::CODE, section::DEBUG_INFO, section::CLASS_DATA].map(Section::new);
        let mut out = Members { code, debug_info, class_data, data_links: Vec::with_capacity(classes.len()) };
        // The list (static fields, instance fields, direct methods, virtual methods), the index, and the position.
        let mut members: Vec<(usize, u32, usize)> = Vec::new();
        for class in classes {
            members.clear();
            members.extend(class.fields.iter().enumerate().map(|(position, field)| {
                (usize::from(field.access & access::STATIC == 0), indexes.field(field.id), position)
            }));
            members.extend(class.methods.iter().enumerate().map(|(position, method)| {
                let is_virtual = method.access & (access::STATIC | access::PRIVATE | access::CONSTRUCTOR) == 0;
                (2 + usize::from(is_virtual), indexes.method(method.id), position)
            }));
            if members.is_empty() {
                out.data_links.push(Link::NONE);
                continue;
            }
            members.sort_unstable();
            if members.windows(2).any(|pair| (pair[0].0, pair[0].1) == (pair[1].0, pair[1].1)) {
                return Err(Error::Malformed("a field or method is defined twice"));
            }
            out.data_links.push(out.class_data.begin());
            let mut counts = [0; 4];
            members.iter().for_each(|member| counts[member.0] += 1);
            counts.into_iter().for_each(|count| out.class_data.bytes.uleb(count));
            let mut previous = [0; 4];
            for &(list, index, position) in &members {
                out.class_data.bytes.uleb(index - std::mem::replace(&mut previous[list], index));
                if list < 2 {
                    out.class_data.bytes.uleb(class.fields[position].access);
                    continue;
                }
                let method = &class.methods[position];
                let offset = match &method.code {
                    Some(code) => data_start + out.code_item(indexes, method.id, code)?,
                    None => 0,
                };
                out.class_data.bytes.uleb(method.access);
                out.class_data.bytes.uleb(offset as u32);
            }
        }
        Ok(out)
    }

    fn code_item(&mut self, indexes: &Indexes<'_>, method: MethodId, code: &Code) -> Result<usize> {
        let widened = jumbo::widen_strings(indexes, code)?;
        let code = widened.as_ref().unwrap_or(code);
        let debug_info = debug::item(indexes, method, code, &mut self.debug_info);
        self.code.begin();
        let start = self.code.bytes.len();
        let try_count = u16::try_from(code.tries.len()).map_err(|_| too_many_handlers())?;
        [code.registers, code.ins, code.outs, try_count].into_iter().for_each(|field| self.code.bytes.u16(field));
        self.code.link(section::DEBUG_INFO, debug_info);
        let out = &mut self.code.bytes;
        out.u32(code.units.len() as u32);
        let first_unit = out.len();
        out.extend(code.units.iter().flat_map(|unit| unit.to_le_bytes()));
        let units = out[first_unit..].as_chunks_mut().0;
        for reference in &code.references {
            let (address, index) = (reference.address as usize, indexes.of(reference.kind, reference.id));
            units[address] = (index as u16).to_le_bytes();
            if reference.kind == IndexKind::String && units[address - 1][0] == Opcode::CONST_STRING_JUMBO.0 {
                units[address + 1] = ((index >> 16) as u16).to_le_bytes();
            }
        }
        if try_count != 0 {
            tries(indexes, &code.tries, out)?;
        }
        Ok(start)
    }
}

fn too_many_handlers() -> Error {
    Error::Malformed("a method has more exception handlers than DEX can hold")
}

fn tries(indexes: &Indexes<'_>, tries: &[Try], out: &mut Vec<u8>) -> Result<()> {
    let mut offsets = hashbrown::HashMap::<&[Catch], usize>::new();
    let mut lists = Vec::new();
    for item in tries {
        offsets.entry(&item.catches[..]).or_insert_with(|| {
            let start = lists.len();
            let typed = item.catches.iter().filter(|catch| catch.ty.is_some()).count();
            lists.sleb(if typed < item.catches.len() { -(typed as i32) } else { typed as i32 });
            for catch in &item.catches {
                catch.ty.into_iter().for_each(|ty| lists.uleb(indexes.ty(ty)));
                lists.uleb(catch.address);
            }
            start
        });
    }
    let mut count = Vec::new();
    count.uleb(offsets.len() as u32);
    out.align();
    for item in tries {
        out.u32(item.start);
        out.u16((item.end - item.start) as u16);
        out.u16(u16::try_from(count.len() + offsets[&item.catches[..]]).map_err(|_| too_many_handlers())?);
    }
    out.extend(count);
    out.extend(lists);
    Ok(())
}

pub fn definitions(
    indexes: &Indexes<'_>,
    classes: &[&Class],
    members: &Members,
    constants: &Constants,
    type_lists: &mut Section,
) -> Section {
    let mut out = Section::new(section::CLASS_DEFS);
    for (position, class) in classes.iter().enumerate() {
        let (directory, static_values) = constants.class_links[position];
        out.begin();
        out.bytes.u32(indexes.ty(class.ty));
        out.bytes.u32(class.access);
        out.bytes.u32(class.superclass.map_or(NO_INDEX, |ty| indexes.ty(ty)));
        out.link(section::TYPE_LISTS, ids::type_list(indexes, &class.interfaces, type_lists));
        out.bytes.u32(class.source_file.map_or(NO_INDEX, |name| indexes.string(name)));
        out.link(section::ANNOTATION_DIRECTORIES, directory);
        out.link(section::CLASS_DATA, members.data_links[position]);
        out.link(section::ENCODED_ARRAYS, static_values);
    }
    out
}
