//! A few classes for the verifiers to ask about.

use dexel_bytecode::{ClassId, Hierarchy, LoadFailed};

/// Each with the index of its superclass. `p/Base` has protected members called `guarded`.
const CLASSES: [(&str, Option<u32>); 7] = [
    ("Test", Some(2)),
    ("java/lang/Object", None),
    ("p/Base", Some(1)),
    ("Sibling", Some(2)),
    ("Other", Some(1)),
    ("Interface", Some(1)),
    ("java/lang/Throwable", Some(1)),
];

#[derive(Default)]
pub struct Classes {
    pub tolerates_missing: bool,
    pub loaded: Vec<String>,
}

impl Hierarchy for Classes {
    fn current(&self) -> ClassId {
        ClassId(0)
    }

    fn load(&mut self, name: &[u8]) -> Result<Option<ClassId>, LoadFailed> {
        self.loaded.push(String::from_utf8_lossy(name).into_owned());
        let found = CLASSES.iter().position(|class| class.0.as_bytes() == name).map(|index| ClassId(index as u32));
        if found.is_some() || self.tolerates_missing { Ok(found) } else { Err(LoadFailed) }
    }

    fn name(&self, class: ClassId) -> &[u8] {
        CLASSES[class.0 as usize].0.as_bytes()
    }

    fn superclass(&self, class: ClassId) -> Option<ClassId> {
        CLASSES[class.0 as usize].1.map(ClassId)
    }

    fn is_interface(&self, class: ClassId) -> bool {
        self.name(class) == b"Interface"
    }

    fn is_protected_elsewhere(&self, _: ClassId, name: &[u8], _: &[u8]) -> bool {
        name == b"guarded" || name == b"clone"
    }
}
