//! The attribute and derive macros of `gridfuse`. Use them through that crate, which documents them.

mod body;
mod derive;
mod function;
mod names;
mod reduce;
mod signature;

use proc_macro::TokenStream;
use syn::Error;

#[allow(missing_docs)] // Rustdoc would append this to the text on the re-export.
#[proc_macro_attribute]
pub fn gpu_fn(arguments: TokenStream, item: TokenStream) -> TokenStream {
    function::expand(arguments.into(), item.into()).unwrap_or_else(Error::into_compile_error).into()
}

#[allow(missing_docs)]
#[proc_macro_attribute]
pub fn gpu_reduce(arguments: TokenStream, item: TokenStream) -> TokenStream {
    reduce::expand(arguments.into(), item.into()).unwrap_or_else(Error::into_compile_error).into()
}

#[allow(missing_docs)]
#[proc_macro_derive(GpuValue)]
pub fn derive_gpu_value(item: TokenStream) -> TokenStream {
    derive::expand(item.into()).unwrap_or_else(Error::into_compile_error).into()
}
