//! Kokkos's regions and kernels, through the interface in its `Kokkos_Profiling_C_Interface.h`.

use super::RegionSource;
use super::c_name::CName;

/// The first member of `Kokkos_Tools_ToolSettings`. Fences around each kernel would change the program's timing.
#[unsafe(no_mangle)]
extern "C" fn kokkosp_request_tool_settings(_count: u32, requires_global_fencing: Option<&mut bool>) {
    if let Some(requires_global_fencing) = requires_global_fencing {
        *requires_global_fencing = false;
    }
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_push_profile_region(name: Option<CName>) {
    RegionSource::KokkosRegions.push(name.unwrap_or(CName::UNNAMED));
}

#[unsafe(no_mangle)]
extern "C" fn kokkosp_pop_profile_region() {
    RegionSource::KokkosRegions.pop();
}

#[inline(never)]
fn begin_kernel(name: Option<CName>) {
    RegionSource::KokkosKernels.push(name.unwrap_or(CName::UNNAMED));
}

/// A launch ends on the thread that began it, so the id that a tool may give it is not needed.
macro_rules! kernels {
    ($($begin:ident $end:ident,)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $begin(name: Option<CName>, _device: u32, _id: *mut u64) {
            begin_kernel(name);
        }

        #[unsafe(no_mangle)]
        extern "C" fn $end(_id: u64) {
            RegionSource::KokkosKernels.pop();
        }
    )*};
}

kernels! {
    kokkosp_begin_parallel_for kokkosp_end_parallel_for,
    kokkosp_begin_parallel_reduce kokkosp_end_parallel_reduce,
    kokkosp_begin_parallel_scan kokkosp_end_parallel_scan,
}
