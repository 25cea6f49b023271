//! A method's register bytecode, decoded on first use, with the sites that hold its links and profile.

use std::cell::RefCell;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicI32, AtomicU32, Ordering};

use dexel_abi::metadata::{BodyHeader, LinkSite, TypeSite};
use dexel_bytecode::{ClassDecoder, Code, CodeBuf, DecodeOptions, DexDecoder, Handler, Insn, Op, ReferenceMaps, Type};
use dexel_codegen::{frame_layout, site_units};

use super::arena::{Span, address_of};
use crate::linking::unload::Doomed;
use crate::{Method, jit};

#[repr(C)]
pub struct Body {
    pub header: BodyHeader,
    insns: Span<Insn>,
    extra: Span<u32>,
    handlers: Span<Handler>,
    offsets: Span<u32>,
    parameters: Span<Type>,
    register_count: u32,
    variable_count: u32,
    /// Made when a collection first meets a frame of this body.
    reference_maps: OnceLock<Box<ReferenceMaps>>,
    pub jit: jit::BodyState,
}

thread_local! {
    static DECODING: RefCell<(ClassDecoder, Option<Box<DexDecoder>>, CodeBuf)> = RefCell::default();
}

impl Method {
    /// The body of a method that has code, decoding it if need be. Any thread may ask; it is not a safepoint.
    pub fn decoded_body(&'static self) -> Result<&'static Body, String> {
        if let Some(body) = self.body() {
            return Ok(body);
        }
        let class = self.class();
        let member = self.member().ok_or("the method has no code")?;
        let body = DECODING.with_borrow_mut(|(decoder, dex_decoder, buffer)| {
            let decoded = match class.source.dex {
                Some(dex) => dex.decode(self.index(), dex_decoder.get_or_insert_default(), buffer),
                None => {
                    decoder.decode(class.pool(), class.source.this_index, &member, DecodeOptions::default(), buffer)
                }
            };
            decoded.map_err(|error| error.to_string())?;
            Body::store(self, buffer)
        })?;
        let earlier = self.header.body.compare_exchange(0, body.id(), Ordering::AcqRel, Ordering::Acquire);
        Ok(earlier.map_or_else(Body::from_id, |_| body))
    }
}

impl Body {
    fn store(method: &'static Method, buffer: &mut CodeBuf) -> Result<&'static Body, String> {
        let mut units = 0;
        for index in 0..buffer.insns.len() {
            let size = site_units(&buffer.code(), &buffer.insns[index]);
            if size != 0 {
                buffer.insns[index].site = u16::try_from(units).map_err(|_| "the method is too large")?;
                units += size as usize;
            }
        }
        let loader = method.class().home();
        let (insns, extra) = (loader.fixed.copy(&buffer.insns), loader.fixed.copy(&buffer.extra));
        let (registers_below, frame_size) = frame_layout(&buffer.code());
        let (call_budget, loop_budget) = jit::first_budgets();
        let body = loader.changing.put(Body {
            header: BodyHeader {
                method: method.id(),
                insns: insns.address(),
                extra: extra.address(),
                sites: loader.changing.zeroed(8 * units) as u32,
                registers_below,
                frame_size,
                call_budget: AtomicI32::new(call_budget),
                loop_budget: AtomicI32::new(loop_budget),
            },
            insns,
            extra,
            handlers: loader.fixed.copy(&buffer.handlers),
            offsets: loader.fixed.copy(&buffer.offsets),
            parameters: loader.fixed.copy(&buffer.parameters),
            register_count: buffer.register_count,
            variable_count: buffer.variable_count,
            reference_maps: OnceLock::new(),
            jit: jit::BodyState::default(),
        });
        loader.bodies.lock().push(body);
        Ok(body)
    }

    /// The body at an address taken from a frame or [`Body::id`].
    #[inline]
    pub fn from_id(id: u32) -> &'static Body {
        // SAFETY: ids are only ever the addresses of bodies, which outlive the frames that run them.
        unsafe { &*(id as usize as *const Body) }
    }

    #[inline]
    pub fn id(&self) -> u32 {
        address_of(self)
    }

    #[inline]
    pub fn method(&self) -> &'static Method {
        Method::from_id(self.header.method)
    }

    #[inline]
    pub fn code(&self) -> Code<'static> {
        Code {
            insns: self.insns.get(),
            extra: self.extra.get(),
            handlers: self.handlers.get(),
            offsets: self.offsets.get(),
            parameters: self.parameters.get(),
            register_count: self.register_count,
            variable_count: self.variable_count,
        }
    }

    /// The address of an instruction, as a frame holds it.
    pub fn insn_address(&self, index: u32) -> u32 {
        self.header.insns + index * size_of::<Insn>() as u32
    }

    /// The address of an instruction's site, whose type is given in [`dexel_abi::metadata`].
    pub fn site_address(&self, insn: &Insn) -> usize {
        self.header.sites as usize + 8 * usize::from(insn.site)
    }

    /// The site of an instruction that names a constant.
    pub fn link_site(&self, insn: &Insn) -> &'static LinkSite {
        // SAFETY: the address is in this body's zeroed sites, and any eight bytes are a valid `LinkSite`.
        unsafe { &*(self.site_address(insn) as *const LinkSite) }
    }

    /// Every word of an instruction's site.
    pub(crate) fn site_words(&self, insn: &Insn) -> &'static [AtomicU32] {
        // SAFETY: the site has this many words.
        unsafe {
            std::slice::from_raw_parts(
                self.site_address(insn) as *const AtomicU32,
                2 * site_units(&self.code(), insn) as usize,
            )
        }
    }

    /// Drops what the compilers kept, which points into this process. No other thread may run.
    pub(crate) fn reset_for_image(&self) {
        let state = self.id() as usize + std::mem::offset_of!(Body, jit);
        // SAFETY: that is this body's state, and nothing else is using it.
        unsafe { *(state as *mut jit::BodyState) = jit::BodyState::default() };
    }

    /// Erases unloaded classes from the profile.
    pub(crate) fn forget_classes(&self, doomed: &Doomed) {
        let has_rows =
            |insn: &&Insn| matches!(insn.op, Op::InvokeVirtual | Op::InvokeInterface | Op::CheckCast | Op::InstanceOf);
        for insn in self.insns.get().iter().filter(has_rows) {
            // SAFETY: the site of each of these instructions is a `TypeSite`.
            let site = unsafe { &*(self.site_address(insn) as *const TypeSite) };
            for row in site.rows.iter().filter(|row| doomed.contains(row.class.load(Ordering::Relaxed))) {
                row.count.store(0, Ordering::Relaxed);
                row.class.store(0, Ordering::Relaxed);
            }
        }
    }

    pub(crate) fn reference_maps(&self) -> &ReferenceMaps {
        self.reference_maps.get_or_init(|| Box::new(ReferenceMaps::new(&self.code())))
    }
}
