//! Threads that miss the memory cache at once.

use std::sync::{Barrier, mpsc};
use std::thread;
use std::time::Duration;

use gridfuse::Device;

use crate::support::child::{Child, serve};
use crate::support::{cuda, driver, emulator, work};

fn eight_threads_compile_once(device: &str) {
    serve(|_| {
        let device = Device::best()?;
        let (image, start) = (work::image(&device)?, Barrier::new(8));
        thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| {
                    let stream = device.new_stream().unwrap();
                    start.wait();
                    work::check(&stream, &image, 9).unwrap();
                });
            }
        });
        let stats = device.stats();
        Ok(format!("{} compiled, {} launched", stats.compiles, stats.launches))
    });
    let child = Child::new("").with("GRIDFUSE_DEVICE", device).with("GRIDFUSE_CACHE_MAX_MB", "0");
    assert_eq!(child.answer(), "1 compiled, 8 launched");
}

#[test]
fn eight_threads_compile_once_on_the_cpu() {
    eight_threads_compile_once("cpu");
}

#[test]
fn eight_threads_compile_once_on_a_gpu() {
    let Some(_turn) = cuda() else { return };
    eight_threads_compile_once("cuda");
}

#[test]
fn other_expressions_do_not_wait_for_a_compile() {
    serve(|_| {
        let device = Device::best()?;
        let image = work::image(&device)?;
        work::check(&device, &image, 0)?;
        driver::set(c"hold_next_compile", 1);
        let (done, finished) = mpsc::channel();
        thread::scope(|scope| {
            scope.spawn(|| work::check(&device, &image, 1).unwrap());
            while driver::count(c"held_compiles") == 0 {
                thread::yield_now();
            }
            // One that is cached and one that is not, on the very stream of the one that is held.
            scope.spawn(|| done.send(work::check(&device, &image, 0).and(work::check(&device, &image, 2))));
            let outcome = finished.recv_timeout(Duration::from_secs(60));
            driver::set(c"hold_next_compile", 0);
            Ok(format!("{outcome:?}"))
        })
    });
    let Some(_turn) = emulator() else { return };
    assert_eq!(Child::new("").with("GRIDFUSE_CACHE_MAX_MB", "0").answer(), "Ok(Ok(()))");
}
