//! What this machine has of OpenCL, in words.

use super::platform::{Offer, survey};

/// Says which OpenCL devices were found, a line for each: its number, its platform and what it lacks. It is for people
/// to read, and its wording may change.
///
/// ```
/// println!("{}", gridfuse::opencl_report());
/// ```
pub fn opencl_report() -> String {
    match survey() {
        Ok(survey) => {
            let usable =
                survey.offers.iter().enumerate().map(|(at, offer)| format!("opencl:{at}: {}", describe(offer)));
            let rejected = survey.rejected.iter().map(|reason| format!("UNUSABLE: {reason}"));
            Vec::from_iter(usable.chain(rejected)).join("\n")
        }
        Err(error) => format!("MISSING: {error}"),
    }
}

fn describe(offer: &Offer) -> String {
    let Offer { name, driver, largest_buffer, .. } = offer;
    let kind = if offer.is_gpu { "a GPU" } else { "not a GPU" };
    let mut line = format!("{name}, {kind}, with buffers of up to {} MB ({driver})", largest_buffer >> 20);
    line.extend(offer.missing.iter().map(|feature| format!("; MISSING: {}", feature.name())));
    if !offer.keeps_subnormals {
        line += "; it may flush subnormal f32 values to zero";
    }
    line
}
