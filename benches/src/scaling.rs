//! Whether time grows with the pixels and no faster.

use anyhow::Result;
use gridfuse::Size;

use crate::trial::{self, Form};
use crate::workloads::WORKLOADS;
use crate::{Options, UHD, attempt, label, open_device, print_time};

/// Prints each workload's time at a size, and as the peer `tenfold` its time at ten times the pixels.
pub fn print_times(options: &Options) -> Result<bool> {
    let runs_at_any_size = WORKLOADS.iter().filter(|workload| workload.sizes(&[]).is_empty());
    let (workloads, dev) = (options.chosen(runs_at_any_size, |workload| workload.name)?, open_device()?);
    let mut all_passed = true;
    for &size in options.sizes_or(&[UHD]) {
        let tenfold = Size { rows: 5 * size.rows, cols: 2 * size.cols };
        for workload in &workloads {
            all_passed &= attempt(&format!("{} {}", workload.name, label(size)), || {
                let small = trial::time(&dev, workload, size, Form::Fused)?;
                let large = trial::time(&dev, workload, tenfold, Form::Fused)?;
                print_time(workload.name, size, "gridfuse", small);
                print_time(workload.name, size, "tenfold", large);
                println!("# {} takes {:.2} times as long at {}", workload.name, large / small, label(tenfold));
                Ok(())
            });
        }
    }
    Ok(all_passed)
}
