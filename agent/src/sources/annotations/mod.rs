//! Regions and commands that the program's own source asks for.
#![allow(unsafe_code)]

mod c_name;
mod caliper;
mod commands;
mod kokkos;
mod nvtx;
mod omptop_h;
mod variables;

pub use caliper::FAMILY as CALIPER;
pub use commands::{Command, FAMILY as CONTROL_TOOL, control_tool};
use omptop_shared::Kind;
pub use variables::offer_as_tool;

use crate::recorder::{self, Name};

/// Tells apart the stacks of interfaces whose ends carry no name. An end closes its stack's innermost region.
#[derive(Clone, Copy)]
enum RegionSource {
    /// The address of a C++ guard, which has one region.
    Object(usize),
    CaliperAttribute(usize),
    KokkosRegions,
    KokkosKernels,
    NvtxDomain(usize),
}

impl RegionSource {
    #[inline(always)]
    fn tag(self) -> u64 {
        let (interface, word) = match self {
            RegionSource::Object(address) => (0, address),
            RegionSource::CaliperAttribute(id) => (1, id),
            RegionSource::KokkosRegions => (2, 0),
            RegionSource::KokkosKernels => (3, 0),
            RegionSource::NvtxDomain(handle) => (4, handle),
        };
        interface << 60 ^ word as u64
    }

    #[inline(always)]
    fn push(self, name: impl Name) {
        recorder::with(move |recorder| recorder.begin_region(name, Some(self.tag())));
    }

    #[inline(always)]
    fn pop(self) {
        recorder::if_attached(move |recorder| recorder.leave(Kind::Region, self.tag()));
    }
}
