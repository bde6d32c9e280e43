//! Compiling ahead, and the spans that show it.

use std::sync::Mutex;

use gridfuse::{Result, prelude::*};
use gridfuse_tests::{alone, assert_refused};
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

static SPANS: Mutex<Vec<&str>> = Mutex::new(Vec::new());

struct SpanNames;

impl Subscriber for SpanNames {
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn new_span(&self, span: &Attributes<'_>) -> Id {
        SPANS.lock().unwrap().push(span.metadata().name());
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn event(&self, _: &Event<'_>) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

/// The spans since the last call, sorted.
fn spans() -> Vec<&'static str> {
    let mut spans = std::mem::take(&mut *SPANS.lock().unwrap());
    spans.sort_unstable();
    spans
}

#[test]
fn a_warm_up_compiles_all_and_runs_nothing() -> Result<()> {
    alone(&[("GRIDFUSE_CACHE_MAX_MB", "0")], || {
        tracing::subscriber::set_global_default(SpanNames).unwrap();
        let dev = Device::best()?;
        let (mut image, stand_in) = (dev.upload((1, 3), &[1u32, 2, 3])?, dev.zeros::<u32>((1, 3))?);
        let mut warm_up = dev.warm_up();
        warm_up.add(&sum(&stand_in))?.add(&update(&mut image, |old| old + 1))?.add(&sum(&image))?;
        assert_refused!(warm_up.add(&sum(&image + &dev.zeros((2, 2))?)), SizeMismatch);
        drop(stand_in);
        warm_up.compile()?;
        assert_eq!(spans(), ["compile", "compile", "lower", "lower"]);
        assert_eq!((dev.stats().compiles, dev.stats().launches), (2, 0));

        let stream = dev.new_stream()?;
        stream.run(update(&mut image, |old| old + 10))?;
        assert_eq!(stream.run(sum(&image))?, 36);
        // On OpenCL a second kernel finishes the sum.
        assert_eq!(spans(), vec!["launch"; if dev.to_string().starts_with("opencl") { 3 } else { 2 }]);
        Ok(())
    })
}
