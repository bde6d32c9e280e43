//! What one tile of a pass needs in shared memory.

use crate::ir::{FieldId, Graph, Reach, Value};

/// The smallest tile worth a block, as rows and columns.
const SMALLEST_TILE: [i64; 2] = [8, 32];
const NARROWEST_TILE: [i64; 2] = [8, 8];
/// The memory that the fields of the smallest tile are planned for. It leaves room for what the plan did not foresee.
pub(super) const PLANNED_TILE_BYTES: usize = 30 << 10;

/// The fields that a tile of these values needs, once for each frame.
pub(super) fn tile_needs(graph: &Graph, values: &[Value]) -> Vec<(FieldId, Reach)> {
    let mut needs: Vec<(FieldId, Reach)> = Vec::new();
    let mut reader = (values, Reach::default());
    for visited in 0.. {
        for (field, offset) in
            graph.cone(reader.0.iter().copied()).into_iter().flat_map(|value| graph.node(value).taps())
        {
            let needed = reader.1.through(offset);
            match needs.iter_mut().find(|(id, reach)| *id == field && reach.frame == needed.frame) {
                Some((_, reach)) => reach.halo = [0, 1].map(|axis| reach.halo[axis].max(needed.halo[axis])),
                None => needs.push((field, needed)),
            }
        }
        // The latest field has had all its readers.
        needs[visited..].sort_by_key(|&(id, _)| std::cmp::Reverse(id));
        let Some(&(id, reach)) = needs.get(visited) else { break };
        reader = (&graph.field(id).values, reach);
    }
    needs
}

/// The bytes of those fields, for the smallest tile that is worth a block.
pub(super) fn tile_bytes(graph: &Graph, needs: &[(FieldId, Reach)]) -> usize {
    bytes_for(SMALLEST_TILE, graph, needs)
}

/// Whether some values need at most so many bytes for the smallest tile of all, which still beats gathering every tap.
pub(super) fn has_a_tile(graph: &Graph, values: &[Value], most_bytes: usize) -> bool {
    let needs = &tile_needs(graph, values);
    // Padding and chunks widen a narrow tile's rows by up to so many bytes.
    let rows: usize =
        needs.iter().map(|&(id, reach)| tile_size(NARROWEST_TILE, reach)[0] * graph.field(id).values.len()).sum();
    tile_bytes(graph, needs).min(bytes_for(NARROWEST_TILE, graph, needs) + 16 * rows) <= most_bytes
}

fn bytes_for(tile: [i64; 2], graph: &Graph, needs: &[(FieldId, Reach)]) -> usize {
    let pixel = |id| graph.field(id).values.iter().map(|&value| graph.ty(value).bytes()).sum::<usize>();
    needs.iter().map(|&(id, reach)| tile_size(tile, reach).iter().product::<usize>() * pixel(id)).sum()
}

pub(super) fn smallest_tile_pixels(reach: Reach) -> usize {
    tile_size(SMALLEST_TILE, reach).iter().product()
}

fn tile_size(tile: [i64; 2], reach: Reach) -> [usize; 2] {
    let size = reach.frame.apply(tile);
    [0, 1].map(|axis| size[axis] as usize + 2 * reach.halo[axis] as usize)
}
