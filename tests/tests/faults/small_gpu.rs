//! Plans for a GPU with little shared memory.

use gridfuse::prelude::*;

use crate::support::child::{Child, serve};
use crate::support::emulator;

#[gpu_fn]
fn spread(a: [f32; 4], b: [f32; 4], c: [f32; 4], d: [f32; 4]) -> [f64; 12] {
    let mut all = [0.0f64; 12];
    for i in 0..4 {
        all[i] = a[i] as f64;
        all[4 + i] = b[i] as f64;
        all[8 + i] = (c[i] + d[i]) as f64;
    }
    all
}

#[gpu_reduce(identity = [0.0; 12])]
fn totals(a: [f64; 12], b: [f64; 12]) -> [f64; 12] {
    let mut both = a;
    for i in 0..12 {
        both[i] = a[i] + b[i];
    }
    both
}

#[test]
fn lookup_tables_leave_room_for_the_states_of_columns() {
    serve(|_| {
        let device = Device::best()?;
        let indices = device.upload((40, 300), &vec![7u8; 40 * 300])?;
        let table =
            |first: usize| device.upload((1, 256), &Vec::from_iter((first..first + 256).map(|v| [v as f32; 4])));
        let tables = [table(0)?, table(1)?, table(2)?, table(3)?];
        let [a, b, c, d] = tables.each_ref().map(|table| lut(&indices, table));
        let columns = device.run(totals(spread(a, b, c, d)).per_col())?;
        Ok(format!("{:?}", [0, 4, 8].map(|part| columns[299][part])))
    });
    let Some(_turn) = emulator() else { return };
    assert_eq!(Child::new("").with("GRIDFUSE_EMULATOR_ARCH", "75").answer(), "[280.0, 320.0, 760.0]");
}
