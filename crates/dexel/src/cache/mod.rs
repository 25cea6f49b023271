//! The automatic cache of images, and `dexel cache`.
//!
//! A run leaves a profile. Once a command has left two, a background process builds its image, and later runs start
//! from that. Whatever goes wrong here, the run goes on without.

mod folder;
mod session;
mod worker;

use std::path::PathBuf;

use anyhow::{Context, Result};

use folder::Cache;
pub use session::join;

#[derive(clap::Subcommand)]
pub enum Action {
    /// Show each command that has a profile or an image
    List,
    /// Delete every profile and image
    Clear,
    /// Return when the background work is done
    Wait,
    #[command(hide = true)]
    Work,
    #[command(hide = true)]
    Build {
        entry: PathBuf,
        #[arg(long)]
        boot: bool,
    },
}

pub fn main(action: Action) -> Result<()> {
    let cache = Cache::open().context("the cache is off, or its folder is not a private one of this user's")?;
    match action {
        Action::List => {
            for entry in cache.entries() {
                let state = if entry.image().exists() { "image" } else { "profile" };
                let what = entry.command().map_or("the JDK's base module".to_owned(), |command| command.to_string());
                println!("{:>7} KiB  {state:<7}  {what}", entry.size() >> 10);
            }
        }
        Action::Clear => {
            let _no_work = cache.lock_work()?;
            cache.entries().iter().try_for_each(folder::Entry::remove)?;
        }
        Action::Wait => worker::finish_all(&cache)?,
        Action::Work => worker::work_in_background(&cache)?,
        Action::Build { entry, boot } => worker::build(&cache, &folder::Entry(entry), boot)?,
    }
    Ok(())
}
