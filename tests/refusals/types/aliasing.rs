//! An image cannot be read and written by one call, except through `update`.

use gridfuse::prelude::*;

fn read_and_written(dev: &Device, mut a: Mat<u8>) {
    let _ = dev.run(store(&a + 1, &mut a));
}

fn written_twice(dev: &Device, mut a: Mat<u8>) {
    let _ = dev.run((store(1u8, &mut a), store(2u8, &mut a)));
}

fn dropped_while_lazy(dev: &Device, a: Mat<u8>) {
    let brighter = &a + 1;
    drop(a);
    let _ = dev.eval(brighter);
}

fn main() {}
