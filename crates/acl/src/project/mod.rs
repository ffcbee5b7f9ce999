//! A project's own files: its build files, and its instruction files such as `CLAUDE.md`.

mod build_tools;
mod discover;
mod folder;
mod instructions;
mod manifest;
mod update;

pub(crate) use self::build_tools::{Recipe, node_script, recipe_of};
pub(crate) use self::discover::discover;
pub(crate) use self::folder::method_folder;
pub(crate) use self::instructions::{add_note, definitions, notes_file};
pub(crate) use self::manifest::{config, manifest_text, name};
pub(crate) use self::update::write_methods;
