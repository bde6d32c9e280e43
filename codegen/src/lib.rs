//! The IR, planner and CUDA emitter behind gridfuse.
