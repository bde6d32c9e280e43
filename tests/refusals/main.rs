//! Programs that must not compile, each beside its messages. `TRYBUILD=overwrite` rewrites those.

#[test]
fn the_macros_say_what_to_write_instead() {
    trybuild::TestCases::new().compile_fail("macros/*.rs");
}

#[rustversion::attr(not(stable(1.95)), ignore = "these messages are laid out as rustc 1.95 does it")]
#[test]
fn misuse_is_a_type_error() {
    trybuild::TestCases::new().compile_fail("types/*.rs");
}
