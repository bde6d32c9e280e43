//! Keeps neighbouring calls in a captured graph from overlapping.
//!
//! A capture joins our kernels by programmatic edges, along which one starts before the other has ended. Those between
//! calls become ordinary edges, as the peers' and the floor's are. No node is added, so no time has to be subtracted.
//! The launches within a call still overlap, as they do when it runs alone.

use std::ffi::{CStr, c_int};
use std::ptr::{null, null_mut};

use anyhow::{Context, Result, ensure};
use cudarc::driver::sys::{self, CUgraph, CUgraphNode as Node, CUstream};

/// A `CUgraphEdgeData`.
type EdgeKind = [u8; 8];
const ORDINARY: EdgeKind = [0; 8];

type CaptureInfo = unsafe extern "C" fn(
    CUstream,
    *mut c_int,
    *mut u64,
    *mut CUgraph,
    *mut *const Node,
    *mut *const EdgeKind,
    *mut usize,
) -> c_int;
type ListEdges = unsafe extern "C" fn(CUgraph, *mut Node, *mut Node, *mut EdgeKind, *mut usize) -> c_int;
type ChangeEdges = unsafe extern "C" fn(CUgraph, *const Node, *const Node, *const EdgeKind, usize) -> c_int;

/// Calls a function of the driver by its name, since cudarc lacks these when it is built beside an older toolkit.
///
/// # Safety
/// `F` must be the function's type.
unsafe fn call<F: Copy>(name: &CStr, with: impl FnOnce(F) -> c_int) -> Result<()> {
    // SAFETY: the caller's promise. The library stays loaded.
    let function = unsafe { sys::culib().get::<F>(name.to_bytes_with_nul()) };
    let status = with(*function.context("timing lone calls needs a driver for CUDA 12.3 or later")?);
    ensure!(status == 0, "{name:?} failed with status {status}");
    Ok(())
}

/// The nodes that the next work on a stream will wait for.
///
/// # Safety
/// The stream must be alive.
pub unsafe fn last_nodes(stream: CUstream) -> Result<Vec<Node>> {
    let (mut status, mut id, mut graph, mut nodes, mut kinds, mut count) = (0, 0, null_mut(), null(), null(), 0);
    // SAFETY: the results go to locals, and the driver's list of `count` nodes lasts until the next call on the stream.
    unsafe {
        call(c"cuStreamGetCaptureInfo_v3", |info: CaptureInfo| {
            info(stream, &mut status, &mut id, &mut graph, &mut nodes, &mut kinds, &mut count)
        })?;
        ensure!(count > 0, "the call put nothing in the graph");
        Ok(std::slice::from_raw_parts(nodes, count).to_vec())
    }
}

/// Makes every edge that leaves one of `ends` an ordinary one.
///
/// # Safety
/// The graph must be alive, and its capture must have ended.
pub unsafe fn wait_in_full(graph: CUgraph, ends: &[Node]) -> Result<()> {
    // SAFETY: the graph is alive, each list has room for `count` entries, and the nodes are the graph's own.
    unsafe {
        let mut count = 0;
        call(c"cuGraphGetEdges_v2", |list: ListEdges| list(graph, null_mut(), null_mut(), null_mut(), &mut count))?;
        let (mut from, mut to, mut kinds) = (vec![null_mut(); count], vec![null_mut(); count], vec![ORDINARY; count]);
        call(c"cuGraphGetEdges_v2", |list: ListEdges| {
            list(graph, from.as_mut_ptr(), to.as_mut_ptr(), kinds.as_mut_ptr(), &mut count)
        })?;
        for at in (0..count).filter(|&at| kinds[at] != ORDINARY && ends.contains(&from[at])) {
            let (from, to) = (&from[at], &to[at]);
            call(c"cuGraphRemoveDependencies_v2", |remove: ChangeEdges| remove(graph, from, to, &kinds[at], 1))?;
            call(c"cuGraphAddDependencies_v2", |add: ChangeEdges| add(graph, from, to, &ORDINARY, 1))?;
        }
    }
    Ok(())
}
