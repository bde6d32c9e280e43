//! Puts a matcher on the tape: the part that does not depend on its types.

use gridfuse_codegen::tape::{Action, Descriptors, Keep};

use crate::expr::reduce::Measure;
use crate::expr::tape::Item;
use crate::expr::{Domain, Tape};
use crate::{Error, Extent, Result, Size};

/// Queries, train rows and a mask that fit each other.
pub(super) struct Sets {
    sides: [(Item, Domain); 2],
    mask: Option<Item>,
}

impl Sets {
    pub fn new(operation: &'static str, [query, train]: [Item; 2], mask: Option<Item>) -> Result<Sets> {
        if [query, train].iter().chain(&mask).any(|item| item.update != 0) {
            return Err(Error::OldValueEscaped { operation });
        }
        let (queries, trains) = (query.size(operation)?, train.size(operation)?);
        // A detector that finds nothing may not say how long its descriptors would have been.
        if queries.cols != trains.cols && queries.rows != 0 && trains.rows != 0 {
            let reason = format!("its rows are {} long, and those of the queries are {}", trains.cols, queries.cols);
            return Err(Error::invalid(operation, "train", reason));
        }
        // Sets that happen to be equally long are no other program in a batch.
        let trains = trains.apart("train");
        let sets = Sets { sides: [(query, queries), (train, trains)], mask };
        Extent::from(sets.pairs()).meet(mask.unwrap_or_default().extent, operation)?;
        Ok(sets)
    }

    /// Queries by train rows.
    pub fn pairs(&self) -> Size {
        Size { rows: self.sides[0].1.rows, cols: self.sides[1].1.rows }
    }

    pub fn record(self, tape: &mut Tape, measure: Measure, keep: Keep) {
        let sides = self.sides.map(|(item, size)| Descriptors { value: item.expression, shape: tape.shape(size) });
        let metric = tape.structure.bind(measure.lower, [], &[measure.word]);
        tape.sink(
            self.sides[0].1.changed("pairs", self.pairs()),
            self.mask,
            Action::Match { sides, metric, norm: measure.known, keep },
        );
    }
}
