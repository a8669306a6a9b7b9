//! Paths with slashes. The `os` twins are the same on the systems that the operator runs on.

use super::call::Call;
use super::function::{Function, fixed};
use super::parameter::Parameter::Str;
use crate::limits::Result;
use crate::value::Value;

pub const FUNCTIONS: &[Function] = &[
    fixed("base", &[Str], base),
    fixed("osBase", &[Str], base),
    fixed("dir", &[Str], directory),
    fixed("osDir", &[Str], directory),
    fixed("clean", &[Str], clean),
    fixed("osClean", &[Str], clean),
    fixed("ext", &[Str], extension),
    fixed("osExt", &[Str], extension),
    fixed("isAbs", &[Str], is_absolute),
    fixed("osIsAbs", &[Str], is_absolute),
];

fn segments(path: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    path.split(|byte| *byte == b'/').filter(|segment| !segment.is_empty())
}

/// Splits after the last slash.
fn split(path: &[u8]) -> (&[u8], &[u8]) {
    path.split_at(memchr::memrchr(b'/', path).map_or(0, |slash| slash + 1))
}

fn base(call: &mut Call) -> Result<Value> {
    let path = call.text(0);
    call.string(segments(path).next_back().unwrap_or(if path.is_empty() { b"." } else { b"/" }))
}

fn directory(call: &mut Call) -> Result<Value> {
    call.string(shortest(split(call.decoded(0)?).0))
}

fn clean(call: &mut Call) -> Result<Value> {
    call.string(shortest(call.decoded(0)?))
}

fn extension(call: &mut Call) -> Result<Value> {
    let name = split(call.text(0)).1;
    call.string(&name[memchr::memrchr(b'.', name).unwrap_or(name.len())..])
}

fn is_absolute(call: &mut Call) -> Result<Value> {
    Ok(Value::Bool(call.text(0).starts_with(b"/")))
}

fn shortest(path: &[u8]) -> Vec<u8> {
    let root = usize::from(path.starts_with(b"/"));
    let mut kept = path[..root].to_vec();
    for segment in segments(path).filter(|segment| *segment != b".") {
        let (parent, last) = split(&kept);
        if segment == b".." && (root == 1 || !last.is_empty() && last != b"..") {
            kept.truncate(parent.len().saturating_sub(1).max(root));
        } else {
            kept.extend((kept.len() > root).then_some(b'/'));
            kept.extend(segment);
        }
    }
    if kept.is_empty() { b".".to_vec() } else { kept }
}
