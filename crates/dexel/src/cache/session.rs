//! One run's use of the cache: an image at the start, and perhaps a profile at the end.

use std::io;
use std::path::Path;
use std::time::Duration;

use dexel_jdk::launch_options::{Launch, Main};
use dexel_vm::image::{self, ImageFile};

use super::folder::{Cache, Command, Entry};
use super::worker;

/// A run that loads or deoptimizes no more classes and methods than this has nothing to add to its image.
const SETTLED_NOVELTY: usize = 24;
const MOST_BUILDS: u32 = 4;
const USE_PRECISION: Duration = Duration::from_secs(3600);

fn command_of(launch: &Launch) -> Option<Command> {
    let vm = &launch.vm;
    let main = match &launch.main {
        Main::Class(name) | Main::Module(name) => name.to_string_lossy().into_owned(),
        Main::Jar(_) => "-jar".to_owned(),
        Main::Source => "a source file".to_owned(),
        Main::None => return None,
    };
    let class_path = vm.property("java.class.path").unwrap_or_default();
    let entries = class_path.split(':').filter(|_| !class_path.is_empty() || vm.property("jdk.module.main").is_none());
    let entries =
        entries.map(|entry| std::path::absolute(Path::new(".").join(entry))).collect::<io::Result<Vec<_>>>().ok()?;
    Some(Command {
        java_home: vm.java_home.clone(),
        feature_version: vm.feature_version,
        checks: (vm.verify_application_classes, vm.verify_boot_classes, vm.enable_preview),
        class_path: std::env::join_paths(entries).ok()?.into_string().ok()?,
        main,
        module_options: vm.properties.iter().filter(|(name, _)| name.starts_with("jdk.module.")).cloned().collect(),
    })
}

/// Gives the launch the best image that there is for it, and has the run feed the cache.
pub fn join(launch: &mut Launch) {
    if launch.vm.image.is_some() || launch.vm.reason_against_images().is_some() {
        return;
    }
    let Some((cache, command)) = command_of(launch).and_then(|command| Some((Cache::open()?, command))) else { return };
    let image_of = |entry: &Entry| {
        // It is damaged or out of date, and without it the next profile asks for a new one.
        let on_refusal = |path: &Path, _: &str| _ = std::fs::remove_file(path);
        entry.image_is_intact().map(|is_intact| ImageFile { path: entry.image(), is_intact, on_refusal })
    };
    let entry = cache.entry(&command);
    let own = image_of(&entry);
    let has_own = own.is_some();
    launch.vm.image = own.or_else(|| image_of(&cache.boot_entry(&command)));
    dexel_jdk::at_exit(move || _ = leave(&cache, &entry, &command, has_own));
}

fn leave(cache: &Cache, entry: &Entry, command: &Command, had_own_image: bool) -> io::Result<()> {
    // An agent expects to see classes as they load.
    if dexel_vm::linking::redefine::TRANSFORMER.get().is_some() {
        return entry.remove();
    }
    let builds = if had_own_image && !image::is_current() { 0 } else { entry.builds() };
    if had_own_image && image::is_current() && image::novelty() <= SETTLED_NOVELTY || builds >= MOST_BUILDS {
        let is_recent = entry.last_use().and_then(|time| time.elapsed().ok()).is_some_and(|age| age < USE_PRECISION);
        return if is_recent { Ok(()) } else { entry.mark_used() };
    }
    if entry.is_wanted() || entry.add_profile(command, &image::record().to_bytes())? > 1 {
        if !entry.is_wanted() {
            entry.ask_for_build(builds + 1)?;
        }
        worker::start(cache)?;
    }
    Ok(())
}
