//! Blocks of context.

use tersely::Context;

use crate::fault::{Fault, Result};
use crate::json::parse_options;
use crate::packing::Packing;

/// One block of these files, each a name and its bytes. `settings` has the options of packing.
pub fn context(settings: &str, files: Vec<(String, Vec<u8>)>) -> Result<String> {
    let mut context = Context::new(parse_options::<Packing>(settings)?.packer(None)?);
    for (name, bytes) in files {
        context.add(&name, bytes).map_err(|error| Fault::from(error).in_file(&name))?;
    }
    Ok(context.text().into())
}

/// The names and bytes of a block's files.
pub fn unpack_files(block: &str) -> Result<Vec<(String, Vec<u8>)>> {
    let files = tersely::unpack_files(block)?;
    Ok(files.into_iter().map(|file| (file.name, file.bytes)).collect())
}
