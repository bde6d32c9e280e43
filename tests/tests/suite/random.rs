//! Random expressions hold the three laws. `GRIDFUSE_FUZZ_CASES` and `GRIDFUSE_FUZZ_SEED` steer a long run.

use std::collections::BTreeMap;
use std::panic::catch_unwind;
use std::sync::Mutex;

use gridfuse_tests::model::{Action, Function, Op, Reduced};
use gridfuse_tests::random::{Campaign, Recipe};
use gridfuse_tests::runner::{check_batch, check_laws};
use gridfuse_tests::{architectures, device};

#[test]
fn random_expressions_hold_the_three_laws() {
    let compiles = device().is_gpu() || !architectures().is_empty();
    Campaign::from_env(if compiles { 32 } else { 400 }).run(hold_the_laws);
}

fn hold_the_laws(recipe: &Recipe, seed: u64) -> Result<(), String> {
    match seed % 5 {
        0 => check_batch(&recipe.cases(), seed),
        _ => check_laws(&recipe.case(), seed),
    }
}

/// The name of an enum's variant.
fn variant(value: &dyn std::fmt::Debug) -> String {
    format!("{value:?}").chars().take_while(char::is_ascii_alphanumeric).collect()
}

/// `--nocapture` shows how many cases have each.
#[test]
fn the_default_cases_reach_every_reduction_operand_and_routine() {
    let counts = Mutex::new(BTreeMap::<(&str, String), usize>::new());
    Campaign { first_seed: 0, cases: 400 }.run(|recipe, _| {
        let case = recipe.case();
        let mut drawn = Vec::from_iter(case.sinks.iter().map(|sink| ("sink", variant(&sink.action))));
        for (node, _) in case.tree.nodes.iter().zip(case.live()).filter(|(_, is_live)| *is_live) {
            drawn.push(("operation", variant(&node.op)));
            match &node.op {
                Op::Reduced(Reduced { reduction, grouping, is_spread }) => drawn.extend([
                    ("reduction", variant(reduction)),
                    (if *is_spread { "spread" } else { "lazy" }, variant(grouping)),
                ]),
                Op::Call(routine, _) => drawn.push(("routine", variant(routine))),
                Op::Spatial(spatial, _) => drawn.push(("spatial", variant(spatial))),
                _ => {}
            }
        }
        drawn.sort();
        drawn.dedup();
        drawn.into_iter().for_each(|name| *counts.lock().unwrap().entry(name).or_default() += 1);
        Ok(())
    });
    let counts = counts.into_inner().unwrap();
    eprintln!("{counts:?}");
    for (family, members) in [
        ("sink", 9),
        ("operation", 21),
        ("reduction", 13),
        ("spatial", 30),
        ("spread", 4),
        ("lazy", 4),
        ("routine", 10),
    ] {
        assert_eq!(counts.keys().filter(|(own, _)| *own == family).count(), members, "{family}: {counts:?}");
    }
}

#[test]
fn a_failure_is_shrunk_and_names_its_seed() {
    let planted = catch_unwind(|| {
        Campaign { first_seed: 0, cases: 400 }.run(|recipe, _| {
            let case = recipe.case();
            let stored = case.sinks.iter().filter(|sink| matches!(sink.action, Action::Store(_)));
            match stored.map(|sink| &case.tree[sink.src].op).any(|op| matches!(op, Op::Apply(Function::Sub))) {
                true => Err("planted".into()),
                false => Ok(()),
            }
        });
    });
    let report = *planted.unwrap_err().downcast::<String>().unwrap();
    for phrase in ["GRIDFUSE_FUZZ_SEED=", "planted", "Apply(Sub)", "sink 0: Store"] {
        assert!(report.contains(phrase), "{report}");
    }
    // Dropping a sink changes what the later ones draw, so not every case can lose its others.
    assert!(2 * report.matches("sink 1").count() < report.matches("sink 0").count(), "{report}");
}
