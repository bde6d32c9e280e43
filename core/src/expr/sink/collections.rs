//! Several sinks as one.

use super::{Results, Sealed, Sink};
use crate::Result;
use crate::expr::Tape;
use crate::value::for_tuples;

impl Sealed for () {}

impl Sink for () {
    type Output = ();

    fn record(&self, _: &mut Tape) {}

    fn read(_: &mut Results<'_>) -> Result<()> {
        Ok(())
    }
}

macro_rules! tuple_sink {
    ($($name:ident $index:tt)*) => {
        impl<$($name: Sink),*> Sealed for ($($name,)*) {}

        impl<$($name: Sink),*> Sink for ($($name,)*) {
            type Output = ($($name::Output,)*);

            fn record(&self, tape: &mut Tape) {
                $(self.$index.record(tape);)*
            }

            fn read(results: &mut Results<'_>) -> Result<Self::Output> {
                Ok(($($name::read(results)?,)*))
            }
        }
    };
}
for_tuples!(tuple_sink);

impl<S: Sink, const N: usize> Sealed for [S; N] {}

impl<S: Sink, const N: usize> Sink for [S; N] {
    type Output = [S::Output; N];

    fn record(&self, tape: &mut Tape) {
        self.iter().for_each(|sink| sink.record(tape));
    }

    fn read(results: &mut Results<'_>) -> Result<Self::Output> {
        let mut outputs = [const { None }; N];
        for output in &mut outputs {
            *output = Some(S::read(results)?);
        }
        Ok(outputs.map(|output| output.expect("each was read")))
    }
}

impl<S: Sink> Sealed for Option<S> {}

impl<S: Sink> Sink for Option<S> {
    type Output = Option<S::Output>;

    fn record(&self, tape: &mut Tape) {
        tape.notes.push(self.is_some().into());
        self.iter().for_each(|sink| sink.record(tape));
    }

    fn read(results: &mut Results<'_>) -> Result<Self::Output> {
        (results.note() == 1).then(|| S::read(results)).transpose()
    }
}
