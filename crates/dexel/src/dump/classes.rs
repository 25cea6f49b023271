//! Finds the class and DEX files that `dexel dump` was asked for.

use std::path::Path;
use std::{env, fs};

use anyhow::{Context, Result};
use dexel_archive::{ModuleImage, Zip};

use crate::installed_jdk::InstalledJdk;

type Visitor<'a> = dyn FnMut(&[u8]) -> Result<()> + 'a;

pub fn for_each(target: &str, class_path: &str, visit: &mut Visitor<'_>) -> Result<()> {
    let visited = if holds_code(target) {
        fs::read(target).map_err(Into::into).and_then(|bytes| visit(&bytes))
    } else if Path::new(target).is_file() {
        in_jar(target, visit)
    } else {
        named(&target.replace('.', "/"), class_path).and_then(|bytes| visit(&bytes))
    };
    visited.with_context(|| target.to_owned())
}

fn holds_code(file: &str) -> bool {
    file.ends_with(".class") || file.ends_with(".dex")
}

fn in_jar(path: &str, visit: &mut Visitor<'_>) -> Result<()> {
    let jar = Zip::open(path)?;
    let mut classes = jar.entries().filter(|entry| holds_code(entry.name()));
    classes.try_for_each(|entry| visit(&entry.read()?).with_context(|| entry.name().to_owned()))
}

fn named(name: &str, class_path: &str) -> Result<Vec<u8>> {
    let file = format!("{name}.class");
    for place in env::split_paths(class_path) {
        if place.join(&file).is_file() {
            return Ok(fs::read(place.join(&file))?);
        }
        if place.is_file() {
            let jar = Zip::open(&place).with_context(|| place.display().to_string())?;
            if let Some(bytes) = jar.read(&file)? {
                return Ok(bytes.into_owned());
            }
        }
    }
    let image = ModuleImage::open(InstalledJdk::find()?.module_image())?;
    Ok(image.class(name).context("no such file, nor a class on the class path or in the JDK")?.read()?.into_owned())
}
