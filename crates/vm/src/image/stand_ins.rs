//! In the builder, the loaders that stand for those whose classes are matched by content.

use std::path::PathBuf;

use hashbrown::{HashMap, HashSet};

use super::profile::{Origin, Profile};
use super::search::{self, Checksum, Content, Search};
use crate::linking::define::package_of;
use crate::metadata::loader::LoaderKind;
use crate::{Loader, vm};

pub(super) struct StandIn {
    pub loader: &'static Loader,
    /// The classes that it defines.
    pub own: HashMap<Vec<u8>, Content>,
    /// The other stand-ins that it gets classes from.
    pub sees: Vec<usize>,
}

#[derive(Default)]
pub(super) struct StandIns {
    pub all: Vec<StandIn>,
    names: HashMap<Checksum, Vec<u8>>,
    /// By the position of a profile, and of a loader in it.
    numbers: HashMap<(usize, u32), usize>,
}

fn matched(profile: &Profile) -> impl Iterator<Item = (u32, Checksum)> {
    profile.classes.iter().filter_map(|class| match class.origin {
        Origin::Matched { loader, checksum } => Some((loader, (checksum, class.size))),
        _ => None,
    })
}

impl StandIns {
    /// Loaders of different runs are taken to be the same if they are the same in number among those with their files.
    pub fn of(profiles: &[Profile], class_path: &[PathBuf]) -> StandIns {
        let mut seen = HashSet::new();
        let named = profiles.iter().flat_map(|profile| &profile.loaders).flat_map(|loader| &loader.places);
        let places: Vec<PathBuf> = named.chain(class_path).filter(|place| seen.insert(*place)).cloned().collect();
        let wanted = profiles.iter().flat_map(matched).map(|(_, checksum)| checksum).collect();
        let found = Search::run(wanted, &places).found;

        let (mut stand_ins, mut by_role) = (StandIns::default(), HashMap::new());
        for (profile, position) in profiles.iter().zip(0..) {
            let mut earlier = HashMap::new();
            for (loader, checksum) in matched(profile) {
                let Some(((name, content), recorded)) = found.get(&checksum).zip(profile.loaders.get(loader as usize))
                else {
                    continue;
                };
                if !stand_ins.numbers.contains_key(&(position, loader)) {
                    let first_place = recorded.places.first();
                    let count = earlier.entry(first_place).and_modify(|count| *count += 1).or_insert(0);
                    let number = *by_role.entry((first_place, *count)).or_insert_with(|| stand_ins.add());
                    stand_ins.numbers.insert((position, loader), number);
                }
                stand_ins.all[stand_ins.numbers[&(position, loader)]].own.insert(name.clone(), content.clone());
                stand_ins.names.insert(checksum, name.clone());
            }
            for (recorded, loader) in profile.loaders.iter().zip(0..) {
                let number = |loader: &u32| stand_ins.numbers.get(&(position, *loader)).copied();
                if let Some(own) = number(&loader) {
                    stand_ins.all[own].sees.extend(recorded.sees.iter().filter_map(number));
                }
            }
        }
        stand_ins
    }

    fn add(&mut self) -> usize {
        let loader = Loader::without_object(LoaderKind::StandIn);
        self.all.push(StandIn { loader, own: HashMap::new(), sees: Vec::new() });
        self.all.len() - 1
    }

    /// Gives every DEX class of the class path a stand-in, and returns it with the classes' names.
    pub fn add_dex_classes(&mut self, class_path: &[PathBuf]) -> Option<(usize, Vec<Vec<u8>>)> {
        let mut classes = search::dex_classes(class_path);
        classes.retain(|(name, _)| vm().boot_path.image.module_of_package(package_of(name)).is_none());
        classes.first()?;
        let has_some = |stand_in: &StandIn| classes.iter().any(|(name, _)| stand_in.own.contains_key(name));
        let number = self.all.iter().position(has_some).unwrap_or_else(|| self.add());
        let names = classes.iter().map(|(name, _)| name.clone()).collect();
        classes.into_iter().for_each(|(name, content)| _ = self.all[number].own.try_insert(name, content));
        Some((number, names))
    }

    /// The stand-in and the name of a class of a profile, if its file was found.
    pub fn locate(&self, profile: usize, loader: u32, checksum: Checksum) -> Option<(&'static Loader, &[u8])> {
        Some((self.all[*self.numbers.get(&(profile, loader))?].loader, self.names.get(&checksum)?))
    }

    /// The stand-in that defines a class for `loader`, and the class's content.
    pub fn definer(&self, loader: &Loader, name: &[u8]) -> Option<(&'static Loader, &Content)> {
        let own = self.all.iter().find(|stand_in| stand_in.loader == loader)?;
        let mut candidates = [own].into_iter().chain(own.sees.iter().map(|&number| &self.all[number]));
        candidates.find_map(|stand_in| Some((stand_in.loader, stand_in.own.get(name)?)))
    }

    pub fn loaders(&self) -> Vec<&'static Loader> {
        self.all.iter().map(|stand_in| stand_in.loader).collect()
    }
}
