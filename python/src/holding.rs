//! Keeps other libraries' arrays alive while a GPU has work on them.
//!
//! Their allocators know only the stream on which an array was made, and would hand its memory out again at once.

use std::collections::VecDeque;
use std::sync::LazyLock;
use std::thread::{self, Thread};
use std::time::Duration;

use gridfuse::__private::{Fence, fence};
use gridfuse::Device;
use gridfuse::dynamic::Image;
use parking_lot::Mutex;
use pyo3::Python;

/// How often finished work is looked for while no call is made.
const PERIOD: Duration = Duration::from_millis(10);

/// Oldest first. Dropping an image calls Python, so none is dropped under the lock.
static HELD: Mutex<VecDeque<(Fence, Vec<Image>)>> = Mutex::new(VecDeque::new());
static SPARE: Mutex<Option<Fence>> = Mutex::new(None);

/// Holds images until the work that a stream has now has run. A captured graph's are its owner's to keep.
pub fn hold(device: &Device, images: Vec<Image>) -> gridfuse::Result<()> {
    static RELEASER: LazyLock<Thread> = LazyLock::new(|| thread::spawn(release_in_time).thread().clone());
    if images.is_empty() {
        return Ok(());
    }
    let Some(end) = fence(device, &mut SPARE.lock())? else { return Ok(()) };
    let mut held = HELD.lock();
    let finished = held.iter().take_while(|(end, _)| end.is_reached()).count();
    let mut released = Vec::from_iter(held.drain(..finished));
    held.push_back((end, images));
    drop(held);
    let spare = released.pop().map(|(end, _)| end);
    *SPARE.lock() = spare;
    RELEASER.unpark();
    Ok(())
}

/// Lets go of all whose work has run, on whichever stream.
pub fn release_finished() {
    let mut held = HELD.lock();
    let (finished, waiting): (VecDeque<_>, _) = held.drain(..).partition(|(end, _)| end.is_reached());
    *held = waiting;
    drop(held);
    if !finished.is_empty() {
        // Once Python is shutting down, nothing can be given back to it.
        let mut finished = std::mem::ManuallyDrop::new(finished);
        Python::try_attach(|_| drop(std::mem::take(&mut *finished)));
    }
}

fn release_in_time() {
    loop {
        thread::park();
        while !HELD.lock().is_empty() {
            thread::sleep(PERIOD);
            release_finished();
        }
    }
}
