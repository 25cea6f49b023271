//! The `Code` attribute, apart from its bytecode.

use super::attributes::Place;
use super::{Checked, Checker, Extent, require, since};
use crate::code::{LineNumber, LocalVariable};
use crate::{Attribute, CodeAttribute, descriptor};

impl<'a> Checker<'a> {
    pub(super) fn check_code(&mut self, attribute: Attribute<'a>, argument_slots: usize) -> Checked {
        let code = attribute.code();
        let length = code.bytecode.len();
        require!(self, code.attributes.end().is_at_end(), "Code segment has wrong length");
        require!(self, argument_slots <= code.max_locals.into(), "Arguments can't fit into locals");
        require!(self, (1..=u16::MAX.into()).contains(&length), "Invalid method Code length {length}");
        for handler in code.handlers {
            let is_legal = handler.start < handler.end && usize::from(handler.end) <= length;
            require!(self, is_legal, "Illegal exception table range");
            require!(self, usize::from(handler.target) < length, "Illegal exception table handler");
            let is_legal = handler.class == 0 || self.is_class(handler.class);
            require!(self, is_legal, "Catch type in exception table has bad constant type");
        }
        self.check_attributes(code.attributes, Place::Code(&code))?;
        let must_agree = self.major >= since::JAVA_5 && self.extent == Extent::Everything;
        if must_agree { self.check_variables_agree(&code) } else { Ok(()) }
    }

    pub(super) fn check_lines(&self, attribute: Attribute<'a>, code: &CodeAttribute<'_>) -> Checked {
        for LineNumber { start, .. } in self.whole_table(attribute)? {
            require!(self, usize::from(start) < code.bytecode.len(), "Invalid pc in LineNumberTable");
        }
        Ok(())
    }

    pub(super) fn check_variables(
        &mut self,
        attribute: Attribute<'a>,
        code: &CodeAttribute<'_>,
        has_signatures: bool,
    ) -> Checked {
        let (table, end) = (attribute.name_index, code.bytecode.len());
        for LocalVariable { start, length, name_index, descriptor_index, slot } in self.whole_table(attribute)? {
            require!(self, usize::from(start) < end, "Invalid pc {start} in {}", self.text(table));
            let fits = usize::from(start) + usize::from(length) <= end;
            require!(self, fits, "Invalid length {length} in {}", self.text(table));
            let slots = if has_signatures {
                self.check_field_name(name_index)?;
                let is_legal = self.is_utf8(descriptor_index);
                require!(self, is_legal, "Signature index {descriptor_index} in LocalVariableTypeTable has bad type");
                1
            } else {
                self.check_field(name_index, descriptor_index)?;
                descriptor::slots(self.pool.utf8(descriptor_index))
            };
            let fits = usize::from(slot) + slots <= code.max_locals.into();
            require!(self, fits, "Invalid index {slot} in {}", self.text(table));
        }
        Ok(())
    }

    /// Each variable is listed once, and has at most one generic signature.
    fn check_variables_agree(&mut self, code: &CodeAttribute<'a>) -> Checked {
        let key = |it: LocalVariable| {
            u64::from(it.start) << 48 | u64::from(it.length) << 32 | u64::from(it.slot) << 16 | u64::from(it.name_index)
        };
        let mut variables = std::mem::take(&mut self.variables);
        variables.clear();
        variables.extend(code.local_variables(self.pool).map(|variable| (key(variable), false)));
        variables.sort_unstable();
        for pair in variables.windows(2) {
            let name = pair[0].0 as u16;
            require!(self, pair[0] != pair[1], "Duplicated LocalVariableTable attribute entry '{}'", self.text(name));
        }
        if !variables.is_empty() {
            for generic in code.local_variable_types(self.pool) {
                let name = || self.text(generic.name_index);
                let Ok(found) = variables.binary_search_by_key(&key(generic), |&(key, _)| key) else {
                    return Err(self.error(format_args!("LVTT entry for '{}' does not match any LVT entry", name())));
                };
                let is_repeated = std::mem::replace(&mut variables[found].1, true);
                require!(self, !is_repeated, "Duplicated LocalVariableTypeTable attribute entry '{}'", name());
            }
        }
        self.variables = variables;
        Ok(())
    }
}
