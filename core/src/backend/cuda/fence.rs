//! Order among streams, and with the host, for memory that no buffer stands for.

use super::Stream;
use super::driver::Event;
use crate::Result;

/// A point in a stream.
pub struct Fence(Event);

impl Fence {
    /// Whether the work before it has finished.
    pub fn is_reached(&self) -> bool {
        self.0.is_reached()
    }
}

impl Stream {
    /// Its present end, unless all our work on it has run or it is being captured. A `spare` fence is moved there, which
    /// is quicker than making one.
    pub(crate) fn fence(&self, spare: &mut Option<Fence>) -> Result<Option<Fence>> {
        if self.raw.is_awaited() || self.raw.is_capturing()? {
            return Ok(None);
        }
        let spare = spare.take().map(|fence| fence.0).filter(|event| event.belongs_to(self.raw.context()));
        let event = spare.map_or_else(|| Event::new(self.raw.context()), Ok)?;
        event.record(&self.raw).map(|()| Some(Fence(event)))
    }

    /// Puts its later work after all that another stream holds now.
    pub(crate) fn follow(&self, earlier: &Stream) -> Result<()> {
        self.raw.wait_for(&earlier.raw, None)
    }
}
