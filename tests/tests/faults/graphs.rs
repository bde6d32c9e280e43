//! Launches that a user captures into a CUDA graph.

use std::ptr;

use gridfuse::Error;
use gridfuse::prelude::*;

use crate::support::child::{Child, serve};
use crate::support::cuda;
use crate::support::driver::{Handle, cu, enter_primary_context};

/// The default mode of capture, and the strictest.
const GLOBAL: u32 = 0;

#[test]
fn a_graph_outlives_its_results_and_the_scratch_it_was_captured_with() {
    serve(|_| {
        let other = Device::best()?;
        let device = other.new_stream()?;
        let stream = device.raw_stream().unwrap();
        let image = other.eval(constant(2u32, (300, 500)))?;
        let mut total = device.zeros::<u64>((1, 1))?;
        let doomed = device.zeros::<u8>((1, 1))?;
        let (mut graph, mut executable) = (ptr::null_mut(), ptr::null_mut());
        // Only the kernels are warm: the stream has no scratch or result slots yet.
        other.run((sum(&image).add_to(&mut other.zeros::<u64>((1, 1))?), max_val(&image)))?;
        enter_primary_context();

        // SAFETY: the signature is the driver's, and the stream is live.
        unsafe { cu!(cuStreamBeginCapture_v2(stream => Handle, GLOBAL => u32)) };
        drop(device.submit((sum(&image).add_to(&mut total), max_val(&image)))?);
        let kept = device.submit((sum(&image).add_to(&mut total), max_val(&image)))?;
        // None of these may spoil the capture.
        drop(doomed);
        assert!(matches!(
            device.download_async(&total, &mut device.pinned((1, 1))?),
            Err(Error::InvalidParameter { .. })
        ));
        assert!(matches!(device.run(radius_match(&image, &image, Norm::L1, 0.0)), Err(Error::InvalidParameter { .. })));
        assert!(matches!(device.synchronize(), Err(Error::InvalidParameter { .. })));
        assert!(matches!(total.to_vec(), Err(Error::InvalidParameter { .. })));
        // SAFETY: as above, and the results go to locals.
        unsafe {
            cu!(cuStreamEndCapture(stream => Handle, &mut graph => *mut Handle));
            cu!(cuGraphInstantiateWithFlags(&mut executable => *mut Handle, graph => Handle, 0 => u64));
        }

        // This needs far more scratch, and a slot that the graph must not write.
        let counts = device.submit((histogram(&image, Bins::each(200_000)), min_max(&image), mean(&image)))?;
        let small = device.submit(sum(&image))?;
        for _ in 0..3 {
            // SAFETY: the images that the graph uses are live.
            unsafe { cu!(cuGraphLaunch(executable => Handle, stream => Handle)) };
        }
        Ok(format!("{:?} {:?} {} {}", total.to_vec()?, kept.wait()?.1, counts.wait()?.0[2], small.wait()?))
    });
    let Some(_turn) = cuda() else { return };
    assert_eq!(Child::new("").answer(), "[1800000] Some(2) 150000 300000");
}

#[test]
fn each_replay_reads_the_frame_that_was_uploaded_for_it() {
    serve(|_| {
        let (device, copier) = (Device::best()?, Device::best()?);
        let (stream, mut host) = (device.raw_stream().unwrap(), device.pinned::<u32>((3, 50))?);
        let (mut frame, mut copy, mut total) =
            (device.zeros((3, 50))?, device.zeros((3, 50))?, device.zeros::<u64>((1, 1))?);
        let (mut graph, mut executable, mut totals) = (ptr::null_mut(), ptr::null_mut(), Vec::new());
        copier.upload_async(&host, &mut frame)?;
        enter_primary_context();
        // SAFETY: the signatures are the driver's, the stream is live, and the results go to locals.
        unsafe {
            cu!(cuStreamBeginCapture_v2(stream => Handle, GLOBAL => u32));
            device.run((store(&frame, &mut copy), sum(&frame).write_to(&mut total)))?;
            cu!(cuStreamEndCapture(stream => Handle, &mut graph => *mut Handle));
            cu!(cuGraphInstantiateWithFlags(&mut executable => *mut Handle, graph => Handle, 0 => u64));
        }
        for value in 1..=3 {
            host.pixels_mut()?.fill(value);
            copier.upload_async(&host, &mut frame)?;
            frame.view().as_raw(&device)?;
            // SAFETY: the images that the graph uses are live, and in order on its stream.
            unsafe { cu!(cuGraphLaunch(executable => Handle, stream => Handle)) };
            totals.push(device.submit(sum(&total))?);
        }
        let totals = totals.into_iter().map(Pending::wait).collect::<Result<Vec<_>, _>>()?;
        Ok(format!("{totals:?} {}", copy.to_vec()?[149]))
    });
    let Some(_turn) = cuda() else { return };
    assert_eq!(Child::new("").answer(), "[150, 300, 450] 3");
}
