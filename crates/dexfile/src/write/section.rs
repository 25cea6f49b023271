//! The sections of a file while they are written, and their joining.

use crate::layout::{CHECKSUM, ENDIAN_TAG, HEADER_SIZE, SIGNATURE, section};
use hashbrown::HashTable;
use sha1::{Digest, Sha1};
use std::hash::BuildHasher;

/// Appends numbers to bytes.
pub trait Put {
    fn u16(&mut self, value: u16);
    fn u32(&mut self, value: u32);
    fn uleb(&mut self, value: u32);
    fn sleb(&mut self, value: i32);
    fn align(&mut self);
}

impl Put for Vec<u8> {
    #[inline]
    fn u16(&mut self, value: u16) {
        self.extend_from_slice(&value.to_le_bytes());
    }

    #[inline]
    fn u32(&mut self, value: u32) {
        self.extend_from_slice(&value.to_le_bytes());
    }

    #[inline]
    fn uleb(&mut self, mut value: u32) {
        while value >= 0x80 {
            self.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.push(value as u8);
    }

    fn sleb(&mut self, mut value: i32) {
        while !(-64..64).contains(&value) {
            self.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.push(value as u8 & 0x7f);
    }

    fn align(&mut self) {
        self.resize(self.len().next_multiple_of(4), 0);
    }
}

/// Where an item is in its section, plus one; zero stands for no item.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub struct Link(u32);

impl Link {
    pub const NONE: Link = Link(0);
}

pub struct Section {
    kind: u16,
    pub bytes: Vec<u8>,
    count: u32,
    /// The position of each link in `bytes`, and the kind of section that it points into.
    links: Vec<(u32, u16)>,
    /// The start and end of each shared item.
    shared: HashTable<(u32, u32)>,
}

impl Section {
    pub fn new(kind: u16) -> Section {
        Section { kind, bytes: Vec::new(), count: 0, links: Vec::new(), shared: HashTable::new() }
    }

    fn is_aligned(&self) -> bool {
        self.kind < section::CLASS_DATA || matches!(self.kind, section::CODE | section::ANNOTATION_DIRECTORIES)
    }

    /// Starts an item at the end of `bytes`.
    #[inline]
    pub fn begin(&mut self) -> Link {
        if self.is_aligned() {
            self.bytes.align();
        }
        self.count += 1;
        Link(self.bytes.len() as u32 + 1)
    }

    /// Writes an item, unless an equal one is there already.
    #[inline]
    pub fn share(&mut self, write: impl FnOnce(&mut Section)) -> Link {
        let (length, link_count) = (self.bytes.len(), self.links.len());
        let start = self.begin().0 - 1;
        write(self);
        let (bytes, item) = (&self.bytes, (start, self.bytes.len() as u32));
        let content = |&(start, end): &(u32, u32)| &bytes[start as usize..end as usize];
        let hash = |item: &(u32, u32)| foldhash::fast::FixedState::default().hash_one(content(item));
        let first =
            self.shared.entry(hash(&item), |other| content(other) == content(&item), hash).or_insert(item).get().0;
        if first != start {
            self.bytes.truncate(length);
            self.links.truncate(link_count);
            self.count -= 1;
        }
        Link(first + 1)
    }

    /// Appends the offset of an item of the section `target`.
    #[inline]
    pub fn link(&mut self, target: u16, link: Link) {
        if link != Link::NONE {
            self.links.push((self.bytes.len() as u32, target));
        }
        self.bytes.u32(link.0);
    }
}

/// Makes the file. The tables of identifiers come first in `sections`, and end at `data_start`.
pub fn join<const N: usize>(sections: [Section; N], version: u32, data_start: usize) -> Vec<u8> {
    let mut end = HEADER_SIZE;
    let placed = sections.each_ref().map(|part| {
        let start = if part.is_aligned() && part.count != 0 { end.next_multiple_of(4) } else { end };
        end = start + part.bytes.len();
        (part.kind, part.count, start as u32)
    });
    let map_start = end.next_multiple_of(4) as u32;
    let mut map = vec![(section::HEADER, 1, 0)];
    map.extend(placed.iter().filter(|entry| entry.1 != 0));
    map.push((section::MAP, 1, map_start));
    let size = map_start + 4 + 12 * map.len() as u32;

    let mut file = Vec::with_capacity(size as usize);
    file.extend_from_slice(format!("dex\n{version:03}\0").as_bytes());
    file.resize(SIGNATURE.end, 0);
    [size, HEADER_SIZE as u32, ENDIAN_TAG, 0, 0, map_start].into_iter().for_each(|word| file.u32(word));
    for &(_, count, start) in &placed[..usize::from(section::CLASS_DEFS)] {
        file.u32(count);
        file.u32(if count == 0 { 0 } else { start });
    }
    file.u32(size - data_start as u32);
    file.u32(data_start as u32);

    for (part, (_, _, start)) in sections.into_iter().zip(placed) {
        file.resize(start as usize, 0);
        file.extend_from_slice(&part.bytes);
        for links in part.links.chunk_by(|a, b| a.1 == b.1) {
            let base = placed.iter().find(|entry| entry.0 == links[0].1).map_or(0, |entry| entry.2);
            for &(position, _) in links {
                let word = file[(start + position) as usize..].first_chunk_mut().expect("a link is four bytes");
                *word = (base + u32::from_le_bytes(*word) - 1).to_le_bytes();
            }
        }
    }
    file.align();
    file.u32(map.len() as u32);
    map.into_iter().flat_map(|(kind, count, start)| [kind.into(), count, start]).for_each(|word| file.u32(word));

    let signature = Sha1::digest(&file[SIGNATURE.end..]);
    file[SIGNATURE].copy_from_slice(&signature);
    let checksum = simd_adler32::adler32(&&file[CHECKSUM.end..]);
    file[CHECKSUM].copy_from_slice(&checksum.to_le_bytes());
    file
}
