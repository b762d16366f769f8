//! The program's modules, which turn an address into a place that outlives the process.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::fs;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use omptop_shared::entry::Entry;
use omptop_shared::samples::Spot;
use omptop_shared::snapshot::Address;
use omptop_shared::writer::Writer;

use crate::sys::loader::{self, Loaded};

/// Whose code an address is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    Program,
    CLibrary,
    OpenMp,
    Mpi,
    Agent,
    /// The frames that call `main` or a thread's function.
    Startup,
}

impl Owner {
    fn of(module: &Loaded) -> Owner {
        match stem(module).as_str() {
            _ if module.addresses == loader::agent().addresses => Owner::Agent,
            "libomp" | "libomp5" | "libiomp5" | "libgomp" | "libomptarget" | "libnvomp" | "libcraymp" => {
                Owner::OpenMp
            }
            "libmpi" | "libmpich" | "libmpifort" | "libmpichfort" | "libmpicxx" | "libmpichcxx"
            | "libmpi_cxx" => Owner::Mpi,
            "libmpi_mpifh" | "libmpi_usempi" | "libmpi_usempif08" | "libmpi_usempi_ignore_tkr" => Owner::Mpi,
            "libopen" | "libmpi_abi" => Owner::Mpi,
            cray if cray.starts_with("libmpifort_")
                || cray.starts_with("libmpi_cray")
                || cray.starts_with("libmpi_gnu") =>
            {
                Owner::Mpi
            }
            "libc" | "libpthread" | "ld" => Owner::CLibrary,
            _ => Owner::Program,
        }
    }

    pub fn is_runtime(self) -> bool {
        matches!(self, Owner::OpenMp | Owner::Mpi | Owner::Agent)
    }
}

/// `libgomp` for `/…/libgomp-a34b3233.so.1.0.0`, as a wheel renames it.
fn stem(module: &Loaded) -> String {
    let path = module.name.to_string_lossy();
    path.rsplit('/').next().and_then(|name| name.split(['.', '-']).next()).unwrap_or_default().to_owned()
}

pub struct Module {
    pub loaded: Loaded,
    pub owner: Owner,
    /// Its place in the catalog, once something has referred to it.
    index: Option<u32>,
}

/// The read-only parts of all modules. Text there never changes, so its address can stand for it.
#[derive(Clone, Default)]
pub struct Literals(Arc<[Range<usize>]>);

impl Literals {
    #[inline]
    pub fn hold(&self, address: usize) -> bool {
        self.0
            .get(self.0.partition_point(|range| range.end <= address))
            .is_some_and(|range| range.start <= address)
    }
}

#[derive(Default)]
pub struct Modules {
    loaded: Vec<Module>,
    changes: (u64, u64),
    literals: Literals,
    /// By path, build id and time of change, so that a library that is loaded again keeps its rows.
    indices: HashMap<(PathBuf, Vec<u8>, u64), u32>,
    placed: HashSet<(usize, u32)>,
    runtimes: HashSet<String>,
}

impl Modules {
    fn refresh(&mut self) {
        let changes = loader::changes();
        if changes == self.changes {
            return;
        }
        let mut before = std::mem::take(&mut self.loaded);
        if changes.1 != self.changes.1 {
            before.clear();
        }
        let index_of =
            |loaded: &Loaded| before.iter().find(|old| old.loaded.addresses == loaded.addresses)?.index;
        let describe =
            |loaded: Loaded| Module { owner: Owner::of(&loaded), index: index_of(&loaded), loaded };
        self.loaded = loader::modules().into_iter().map(describe).collect();
        let mut ranges: Vec<_> = self.loaded.iter().flat_map(|module| module.loaded.read_only()).collect();
        ranges.sort_by_key(|range| range.start);
        (self.literals, self.changes) = (Literals(ranges.into()), changes);
    }

    pub fn literals(&mut self) -> Literals {
        self.refresh();
        self.literals.clone()
    }

    pub fn at(&mut self, address: usize) -> Option<&Module> {
        self.position(address).map(|position| &self.loaded[position])
    }

    fn position(&mut self, address: usize) -> Option<usize> {
        self.refresh();
        self.loaded.iter().position(|module| module.loaded.addresses.contains(&address))
    }

    /// None for an address that says nothing about the program, because it is a runtime's or no module's.
    pub fn address(&mut self, writer: &Writer, address: usize) -> Option<Address> {
        let position =
            self.position(address).filter(|&position| !self.loaded[position].owner.is_runtime())?;
        let offset = address.wrapping_sub(self.loaded[position].loaded.bias) as u64;
        Some(Address { module: self.index(writer, position)?, offset })
    }

    /// Names the OpenMP runtime that `address` lies in.
    pub fn note_runtime(&mut self, writer: &Writer, address: usize) {
        let name = match self.at(address) {
            Some(module) if !module.loaded.name.is_empty() => stem(&module.loaded),
            _ => "built-in runtime".to_owned(),
        };
        if self.runtimes.insert(name.clone()) {
            writer.append(&Entry::Runtime(name));
        }
    }

    /// Tells the reader where every module lies, so that it can place samples.
    pub fn place_all(&mut self, writer: &Writer) {
        let unloads = loader::unloads();
        self.refresh();
        for position in 0..self.loaded.len() {
            let Loaded { addresses: Range { start, end }, bias, .. } = self.loaded[position].loaded;
            if unloads <= Spot::MAX_UNLOADS
                && self.placed.insert((start, unloads))
                && let Some(module) = self.index(writer, position)
            {
                writer.append(&Entry::Loaded {
                    module,
                    addresses: start as u64..end as u64,
                    bias: bias as u64,
                    unloads,
                });
            }
        }
    }

    fn index(&mut self, writer: &Writer, position: usize) -> Option<u32> {
        let module = &mut self.loaded[position];
        if module.index.is_none() {
            let path = path_of(&module.loaded);
            let modified = fs::metadata(&path).and_then(|file| file.modified()).ok();
            let modified_unix_ns =
                modified.and_then(|time| time.duration_since(UNIX_EPOCH).ok()).unwrap_or_default().as_nanos()
                    as u64;
            let key = (path, module.loaded.build_id().unwrap_or_default(), modified_unix_ns);
            let next = self.indices.len() as u32;
            let entry = Entry::Module {
                path: key.0.clone().into(),
                build_id: key.1.clone(),
                modified_unix_ns,
                is_runtime: module.owner.is_runtime(),
            };
            if self.indices.contains_key(&key) || writer.append(&entry) {
                module.index = Some(*self.indices.entry(key).or_insert(next));
            }
        }
        module.index
    }
}

/// The loader keeps a relative name as it was given, and the program may have changed folder since.
fn path_of(module: &Loaded) -> PathBuf {
    let name = Path::new(OsStr::from_bytes(module.name.as_bytes()));
    let mapped = || {
        let maps = fs::read("/proc/self/maps").ok()?;
        let start = format!("{:08x}-", module.addresses.start & !0xfff);
        let line = maps.split(|&byte| byte == b'\n').find(|line| line.starts_with(start.as_bytes()))?;
        Some(PathBuf::from(OsStr::from_bytes(&line[line.iter().position(|&byte| byte == b'/')?..])))
    };
    let found = if module.name.is_empty() {
        std::env::current_exe().ok()
    } else {
        name.is_relative().then(mapped).flatten()
    };
    found.unwrap_or_else(|| name.to_owned())
}
