//! Caliper's annotations. The agent stands in front of its shared library, and passes every call on.

use super::RegionSource;
use super::c_name::CName;
use crate::interpose::{Family, Outcome, Wrapped, call_function, extras, functions};
use crate::recorder;

/// `CALI_ATTR_NESTED`: the attribute's values are regions of the program, and not just labels.
const NESTED: usize = 256;

#[derive(Clone, Copy)]
enum Role {
    Begin,
    End,
    Construct,
    Destroy,
    BeginValue(Attribute),
    EndValue(Attribute),
}

/// How the first argument gives an attribute.
#[derive(Clone, Copy)]
enum Attribute {
    Id,
    Name,
}

#[inline(always)]
fn handle(call: Wrapped, role: Role) -> Outcome {
    // SAFETY: each role below asks only for an argument that is text in Caliper's headers.
    let name = |index| unsafe { CName::at(call.argument(index)) }.unwrap_or(CName::UNNAMED);
    // SAFETY: the one function takes a name and the other an id, and each is given what Caliper was.
    let ask =
        |question: Extra, about| Some(unsafe { call_function(call.library().extra(question)?, [about]) });
    let id = |attribute| match attribute {
        Attribute::Id => Some(call.argument(0)),
        Attribute::Name => ask(Extra::cali_find_attribute, call.argument(0)),
    };
    match role {
        Role::Begin => _ = recorder::with(move |recorder| recorder.begin_region(name(0), None)),
        Role::End => _ = recorder::with(move |recorder| recorder.end_region(name(0))),
        Role::Construct => RegionSource::Object(call.argument(0)).push(name(1)),
        Role::Destroy => RegionSource::Object(call.argument(0)).pop(),
        Role::BeginValue(attribute) => {
            let is_nested = |&id: &usize| {
                ask(Extra::cali_attribute_properties, id).is_some_and(|bits| bits & NESTED != 0)
            };
            if let Some(id) = id(attribute).filter(is_nested) {
                RegionSource::CaliperAttribute(id).push(name(1));
            }
        }
        Role::EndValue(attribute) => {
            if let Some(id) = id(attribute) {
                RegionSource::CaliperAttribute(id).pop();
            }
        }
    }
    call.pass_on()
}

extras!(Extra: cali_find_attribute, cali_attribute_properties);

pub static FAMILY: Family = Family {
    is_library: |module| module.defines("cali_begin_region") || module.defines("cali_begin_string"),
    extras: Extra::NAMES,
    functions: functions! {
        unsafe, handler: handle,
        cali_begin_region | cali_begin_phase | cali_begin_comm_region / 1 => Role::Begin,
        cali_end_region | cali_end_phase | cali_end_comm_region / 1 => Role::End,

        // C's loop macros, and all macros of older versions.
        cali_begin_string / 2 => Role::BeginValue(Attribute::Id),
        cali_begin_string_byname / 2 => Role::BeginValue(Attribute::Name),
        cali_end | cali_safe_end_string / 2 => Role::EndValue(Attribute::Id),
        cali_end_byname / 1 => Role::EndValue(Attribute::Name),

        // cali::Function, cali::ScopeAnnotation and cali::Loop, as whole objects and as bases.
        _ZN4cali8FunctionC1EPKc | _ZN4cali8FunctionC2EPKc
            | _ZN4cali15ScopeAnnotationC1EPKc | _ZN4cali15ScopeAnnotationC2EPKc
            | _ZN4cali4LoopC1EPKc | _ZN4cali4LoopC2EPKc / 2 => Role::Construct,
        _ZN4cali8FunctionD1Ev | _ZN4cali8FunctionD2Ev | _ZN4cali15ScopeAnnotationD1Ev | _ZN4cali15ScopeAnnotationD2Ev
            | _ZN4cali4LoopD1Ev | _ZN4cali4LoopD2Ev | _ZN4cali4Loop3endEv / 1 => Role::Destroy,
    },
};
