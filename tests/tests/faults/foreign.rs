//! A user's own streams, buffers and kernels, through cudarc and through raw handles.

use std::error::Error;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;
use std::sync::Arc;

use cudarc::driver::{CudaContext, CudaFunction, CudaStream, DevicePtrMut, LaunchConfig, PushKernelArg};
use cudarc::nvrtc::Ptx;
use gridfuse::__private::compile_cubin;
use gridfuse::prelude::*;
use gridfuse_tests::assert_refused;

use crate::support::child::{Child, serve};
use crate::support::driver::{Handle, cu};
use crate::support::{cuda, is_emulated};

type Outcome = Result<(), Box<dyn Error>>;

const SIZE: (usize, usize) = (4, 16);
const KERNEL: &str = r#"
    extern "C" __global__ void __launch_bounds__(64) mix(unsigned* words) {
        words[threadIdx.x] = words[threadIdx.x] * 2 + threadIdx.x;
    }"#;
const LAUNCH: LaunchConfig = LaunchConfig { grid_dim: (1, 1, 1), block_dim: (64, 1, 1), shared_mem_bytes: 0 };

/// A user's stream, and a device on the same one or on another.
fn for_each_pairing(test: impl Fn(&Arc<CudaStream>, &Device, &CudaFunction) -> Outcome) -> Outcome {
    let Some(_turn) = cuda() else { return Ok(()) };
    let context = CudaContext::new(0)?;
    let (major, minor) = context.compute_capability()?;
    let cubin = compile_cubin(KERNEL, (major * 10 + minor) as u32)?;
    let (mix, apart) =
        (context.load_module(Ptx::from_binary(cubin))?.load_function("mix")?, Device::from_cudarc(&context)?);
    // The emulator has no default stream. With that one alone, cudarc keeps no events.
    for is_default in [true, false].into_iter().filter(|&is_default| !(is_default && is_emulated())) {
        let stream = if is_default { context.default_stream() } else { context.new_stream()? };
        let together = apart.on_cudarc_stream(&stream)?;
        assert_eq!(together.raw_stream(), Some(stream.cu_stream().cast()));
        test(&stream, &together, &mix)?;
        test(&stream, &apart, &mix)?;
    }
    Ok(())
}

fn mixed(word: u32) -> Vec<u32> {
    (0..64).map(|index| word * 2 + index).collect()
}

#[test]
fn gridfuse_reads_what_a_users_kernel_wrote() -> Outcome {
    for_each_pairing(|stream, device, mix| {
        let mut slice = stream.alloc_zeros::<u32>(64)?;
        // SAFETY: the kernel takes 64 words.
        unsafe { stream.launch_builder(mix).arg(&mut slice).launch(LAUNCH) }?;
        let total = device.with_cuda_slice(&slice, SIZE, |view| device.submit(sum(view)))?;
        assert_refused!(device.with_cuda_slice(&slice, (5, 16), |_| Ok(())), BufferLength, "80", "64");
        // A later write on yet another stream, and the free, must wait for the read.
        let other = stream.context().new_stream()?;
        other.memset_zeros(&mut slice)?;
        other.synchronize()?;
        drop(slice);
        stream.synchronize()?;
        assert_eq!(total.wait()?, 63 * 64 / 2);
        Ok(())
    })
}

#[test]
fn a_users_kernel_reads_what_gridfuse_wrote_even_before_a_panic() -> Outcome {
    for_each_pairing(|stream, device, mix| {
        let mut slice = stream.alloc_zeros::<u32>(64)?;
        for (word, panics) in [(5u32, false), (6, true)] {
            let write = |view: ViewMut<'_, u32>| {
                device.run(store(word, view))?;
                if panics { std::panic::resume_unwind(Box::new(())) } else { Ok(()) }
            };
            let outcome = catch_unwind(AssertUnwindSafe(|| device.with_cuda_slice_mut(&mut slice, SIZE, write)));
            assert_eq!(outcome.ok(), (!panics).then_some(Ok(())));
            // SAFETY: the kernel takes 64 words.
            unsafe { stream.launch_builder(mix).arg(&mut slice).launch(LAUNCH) }?;
            let words = stream.clone_dtoh(&slice)?;
            stream.synchronize()?;
            assert_eq!(words, mixed(word));
        }
        Ok(())
    })
}

#[test]
fn a_users_kernel_updates_an_image_between_two_calls() -> Outcome {
    for_each_pairing(|stream, device, mix| {
        let (other, mut copy) = (stream.context().new_stream()?, stream.alloc_zeros::<u32>(64)?);
        for launcher in [stream, &other] {
            let mut image = device.eval(constant(7u32, SIZE))?;
            // SAFETY: the kernel takes 64 words.
            image.with_cuda_view_mut(stream, |mut view| unsafe {
                launcher.launch_builder(mix).arg(&mut view).launch(LAUNCH)
            })??;
            assert_eq!(image.to_vec()?, mixed(7));

            image.with_cuda_view(stream, |view| launcher.memcpy_dtod(&view, &mut copy))??;
            image.copy_from(&[0; 64])?;
            let words = stream.clone_dtoh(&copy)?;
            stream.synchronize()?;
            assert_eq!(words, mixed(7));
        }
        Ok(())
    })
}

#[test]
fn raw_handles_cross_in_both_directions() -> Outcome {
    for_each_pairing(|stream, owner, mix| {
        let (mut image, mut slice) = (owner.eval(constant(3u32, SIZE))?, stream.alloc_zeros::<u32>(64)?);
        let (address, _written) = slice.device_ptr_mut(stream);
        // SAFETY: the stream outlives the device and the images. Both buffers have 64 words, and all work on them
        // is on that stream.
        unsafe {
            let device = owner.on_raw_stream(stream.cu_stream().cast())?;
            let pointer = image.view_mut().as_raw(&device)?.pointer as u64;
            stream.launch_builder(mix).arg(&pointer).launch(LAUNCH)?;
            let mut foreign = ViewMut::<u32>::from_raw(&device, address as Handle, 64, SIZE)?;
            device.run(store(&image, &mut foreign))?;
            assert_eq!((image.to_vec()?, foreign.to_vec()?), (mixed(3), mixed(3)));
        }
        Ok(())
    })
}

#[test]
fn streams_that_cannot_be_ordered_are_refused() {
    serve(|_| {
        let device = Device::best()?;
        let (mut context, mut stream) = (ptr::null_mut(), ptr::null_mut());
        // SAFETY: the signatures are the driver's, the results go to locals, and both handles are streams.
        unsafe {
            cu!(cuCtxCreate_v2(&mut context => *mut Handle, 0 => u32, 0 => i32));
            cu!(cuStreamCreate(&mut stream => *mut Handle, 0 => u32));
            assert_refused!(device.on_raw_stream(stream), InvalidParameter, "primary context");
            assert_refused!(device.on_raw_stream(ptr::without_provenance_mut(2)), InvalidParameter, "per-thread");
        }
        Ok("done".into())
    });
    let Some(_turn) = cuda() else { return };
    assert_eq!(Child::new("").answer(), "done");
}
