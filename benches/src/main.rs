//! Times gridfuse.

fn main() {}
