//! Asks a program's own dynamic loader what it would load, without running the program.

use std::path::{Path, PathBuf};
use std::process::Command;

use omptop_shared::loader::is_loader;

use crate::commands::program::Program;
use crate::embedded;
use crate::symbols::Inspection;

#[derive(Default)]
pub struct Libraries {
    pub found: Vec<PathBuf>,
    pub missing: Vec<String>,
    /// The loader's first error that names the agent.
    pub complaint: Option<String>,
}

impl Libraries {
    pub fn of(program: &Program, file: &Inspection) -> Libraries {
        let named = program.through.first().map(Path::new);
        let mut command = match named.or(file.loader.as_deref()).filter(|loader| is_loader(loader)) {
            Some(loader) => Command::new(loader),
            None => Command::new("ldd"),
        };
        let agent = embedded::agent().unwrap_or_default();
        if command.get_program() != "ldd" {
            // With `LD_TRACE_LOADED_OBJECTS`, glibc goes on after a library that it cannot find.
            command.args(program.through.iter().skip(1)).arg("--list");
            command.env("LD_TRACE_LOADED_OBJECTS", "1").env("LD_PRELOAD", &agent);
        }
        let Ok(output) = program.path.canonicalize().and_then(|path| command.arg(path).output()) else {
            return Libraries::default();
        };
        let text = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
        let agent = agent.to_string_lossy();
        let mut libraries = Libraries::default();
        for line in text.lines() {
            // The list is indented, and errors are not.
            let Some(entry) = line.strip_prefix('\t') else {
                if !agent.is_empty() && line.contains(&*agent) {
                    libraries.complaint.get_or_insert_with(|| line.replace(&*agent, "the agent"));
                }
                continue;
            };
            // A library that is asked for by its path has no other name.
            let (name, place) = entry.split_once(" => ").unwrap_or((entry, entry));
            match place.rsplit_once(" (") {
                Some((path, _)) if path.contains('/') && path != agent => libraries.found.push(path.into()),
                None if place == "not found" => libraries.missing.push(name.to_owned()),
                _ => {}
            }
        }
        libraries
    }
}
