//! The attribute and derive macros of gridfuse.
