//! Annotations, static values and call sites.

use super::indexes::Indexes;
use super::section::{Link, Put, Section};
use crate::layout::{section, tag};
use crate::model::*;
use crate::{IndexKind, access};
use smallvec::SmallVec;

pub struct Constants {
    pub annotations: Section,
    pub sets: Section,
    pub set_lists: Section,
    pub directories: Section,
    pub arrays: Section,
    /// For each class: its directory and its static values.
    pub class_links: Vec<(Link, Link)>,
}

/// The annotated fields, methods and parameter lists of one class: each index with its annotations.
type Directory = [Vec<(u32, Link)>; 3];

impl Constants {
    pub fn encode(indexes: &Indexes<'_>, classes: &[&Class]) -> Constants {
        let mut out = Constants {
            annotations: Section::new(section::ANNOTATIONS),
            sets: Section::new(section::ANNOTATION_SETS),
            set_lists: Section::new(section::ANNOTATION_SET_LISTS),
            directories: Section::new(section::ANNOTATION_DIRECTORIES),
            arrays: Section::new(section::ENCODED_ARRAYS),
            class_links: Vec::with_capacity(classes.len()),
        };
        let mut directory = Directory::default();
        for class in classes {
            let links = (out.directory(indexes, class, &mut directory), out.static_values(indexes, class));
            out.class_links.push(links);
        }
        out
    }

    /// The table of call sites, which is in the order of their arrays.
    pub fn call_sites(&mut self, indexes: &Indexes<'_>) -> Section {
        let mut table = Section::new(section::CALL_SITE_IDS);
        for &id in indexes.ids(IndexKind::CallSite) {
            let site = indexes.items.call_site(CallSiteId(id));
            table.begin();
            table.link(section::ENCODED_ARRAYS, self.arrays.begin());
            let head = [Value::MethodHandle(site.bootstrap), Value::String(site.name), Value::MethodType(site.proto)];
            self.arrays.bytes.uleb((head.len() + site.arguments.len()) as u32);
            head.iter().chain(&site.arguments).for_each(|argument| value(indexes, argument, &mut self.arrays.bytes));
        }
        table
    }

    fn static_values(&mut self, indexes: &Indexes<'_>, class: &Class) -> Link {
        let statics = || class.fields.iter().filter(|field| field.access & access::STATIC != 0);
        let given = statics().filter(|field| field.value.as_ref().is_some_and(|value| !value.is_default()));
        let Some(last) = given.map(|field| indexes.field(field.id)).max() else { return Link::NONE };
        let mut fields: Vec<&Field> = statics().filter(|field| indexes.field(field.id) <= last).collect();
        fields.sort_unstable_by_key(|field| indexes.field(field.id));
        self.arrays.share(|array| {
            array.bytes.uleb(fields.len() as u32);
            for field in fields {
                let zero = Value::from_bits(indexes.items.descriptor(indexes.items.field(field.id).ty)[0], 0);
                value(indexes, field.value.as_ref().unwrap_or(&zero), &mut array.bytes);
            }
        })
    }

    fn directory(&mut self, indexes: &Indexes<'_>, class: &Class, directory: &mut Directory) -> Link {
        let own = if class.annotations.is_empty() { Link::NONE } else { self.set(indexes, &class.annotations) };
        directory.iter_mut().for_each(Vec::clear);
        // By index, so that the order in which a class lists its members does not reach the file.
        let fields = class.fields.iter().filter(|field| !field.annotations.is_empty());
        for field in sorted(fields, |field| indexes.field(field.id)) {
            directory[0].push((indexes.field(field.id), self.set(indexes, &field.annotations)));
        }
        let is_annotated =
            |method: &&Method| !method.annotations.is_empty() || !method.parameter_annotations.is_empty();
        for method in sorted(class.methods.iter().filter(is_annotated), |method| indexes.method(method.id)) {
            if !method.annotations.is_empty() {
                directory[1].push((indexes.method(method.id), self.set(indexes, &method.annotations)));
            }
            if method.parameter_annotations.iter().any(|set| !set.is_empty()) {
                let sets: SmallVec<[Link; 8]> =
                    method.parameter_annotations.iter().map(|set| self.set(indexes, set)).collect();
                directory[2]
                    .push((indexes.method(method.id), link_list(&mut self.set_lists, section::ANNOTATION_SETS, &sets)));
            }
        }
        if own == Link::NONE && directory.iter().all(Vec::is_empty) {
            return Link::NONE;
        }
        self.directories.share(|out| {
            out.link(section::ANNOTATION_SETS, own);
            directory.iter().for_each(|entries| out.bytes.u32(entries.len() as u32));
            let targets = [section::ANNOTATION_SETS, section::ANNOTATION_SETS, section::ANNOTATION_SET_LISTS];
            for (entries, target) in directory.iter().zip(targets) {
                for &(index, link) in entries {
                    out.bytes.u32(index);
                    out.link(target, link);
                }
            }
        })
    }

    fn set(&mut self, indexes: &Indexes<'_>, annotations: &[Annotation]) -> Link {
        let item = |item: &Annotation| {
            self.annotations.share(|out| {
                out.bytes.push(item.visibility as u8);
                annotation(indexes, item, &mut out.bytes);
            })
        };
        let links: SmallVec<[Link; 8]> =
            sorted(annotations, |item| indexes.ty(item.ty)).into_iter().map(item).collect();
        link_list(&mut self.sets, section::ANNOTATIONS, &links)
    }
}

/// In rising order of key, without repeats.
fn sorted<'a, T>(entries: impl IntoIterator<Item = &'a T>, key: impl Fn(&T) -> u32) -> SmallVec<[&'a T; 8]> {
    let mut entries: SmallVec<[&T; 8]> = entries.into_iter().collect();
    if entries.len() > 1 {
        entries.sort_by_key(|entry| key(entry));
        entries.dedup_by_key(|entry| key(entry));
    }
    entries
}

fn link_list(lists: &mut Section, target: u16, links: &[Link]) -> Link {
    lists.share(|list| {
        list.bytes.u32(links.len() as u32);
        links.iter().for_each(|&link| list.link(target, link));
    })
}

fn annotation(indexes: &Indexes<'_>, annotation: &Annotation, out: &mut Vec<u8>) {
    let elements = sorted(&annotation.elements, |element| indexes.string(element.0));
    out.uleb(indexes.ty(annotation.ty));
    out.uleb(elements.len() as u32);
    for (name, element) in elements {
        out.uleb(indexes.string(*name));
        value(indexes, element, out);
    }
}

fn value(indexes: &Indexes<'_>, constant: &Value, out: &mut Vec<u8>) {
    // Each gives the bytes to write, and how many bits of them matter.
    let signed = |number: i64| (number as u64, 65 - (number ^ number >> 63).leading_zeros());
    let unsigned = |number: u32| (u64::from(number), 32 - number.leading_zeros());
    let left_aligned = |bits: u64| {
        let dropped = (bits.trailing_zeros() / 8).min(7) * 8;
        (bits >> dropped, 64 - dropped)
    };
    let (tag, (bytes, bits)) = match *constant {
        Value::Byte(number) => (tag::BYTE, signed(number.into())),
        Value::Short(number) => (tag::SHORT, signed(number.into())),
        Value::Char(number) => (tag::CHAR, unsigned(number.into())),
        Value::Int(number) => (tag::INT, signed(number.into())),
        Value::Long(number) => (tag::LONG, signed(number)),
        Value::Float(bits) => (tag::FLOAT, left_aligned(u64::from(bits) << 32)),
        Value::Double(bits) => (tag::DOUBLE, left_aligned(bits)),
        Value::MethodType(id) => (tag::METHOD_TYPE, unsigned(indexes.proto(id))),
        Value::MethodHandle(id) => (tag::METHOD_HANDLE, unsigned(indexes.of(IndexKind::MethodHandle, id.0))),
        Value::String(id) => (tag::STRING, unsigned(indexes.string(id))),
        Value::Type(id) => (tag::TYPE, unsigned(indexes.ty(id))),
        Value::Field(id) => (tag::FIELD, unsigned(indexes.field(id))),
        Value::Method(id) => (tag::METHOD, unsigned(indexes.method(id))),
        Value::Enum(id) => (tag::ENUM, unsigned(indexes.field(id))),
        Value::Array(ref elements) => {
            out.push(tag::ARRAY);
            out.uleb(elements.len() as u32);
            return elements.iter().for_each(|element| value(indexes, element, out));
        }
        Value::Annotation(ref nested) => {
            out.push(tag::ANNOTATION);
            return annotation(indexes, nested, out);
        }
        Value::Null => return out.push(tag::NULL),
        Value::Boolean(truth) => return out.push(tag::BOOLEAN | u8::from(truth) << 5),
    };
    let size = bits.div_ceil(8).max(1) as usize;
    out.push(tag | (size as u8 - 1) << 5);
    let end = out.len() + size;
    out.extend_from_slice(&bytes.to_le_bytes());
    out.truncate(end);
}
