//! The parameters and the result of a function, and the public function that takes operands in their place.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Attribute, Error, FnArg, Pat, Result, ReturnType, Safety, Type};

use crate::body::refuse_types;
use crate::names::{lang, local};

/// A signature that a kernel can have.
pub struct Signature {
    pub name: Ident,
    pub parameters: Vec<Parameter>,
    pub result: Type,
}

pub struct Parameter {
    pub attrs: Vec<Attribute>,
    pub pattern: Pat,
    pub ty: Type,
}

impl Signature {
    pub fn parse(signature: &syn::Signature) -> Result<Signature> {
        let refuse = |tokens: &dyn quote::ToTokens, message: &str| Err(Error::new_spanned(tokens, message));
        if !signature.generics.params.is_empty() {
            return refuse(
                &signature.generics,
                "a kernel's function cannot be generic; write one for each type, by hand or with `macro_rules!`",
            );
        }
        if let Some(word) = &signature.constness {
            return refuse(word, "a kernel's function cannot be `const`; remove this");
        }
        if let Some(word) = &signature.asyncness {
            return refuse(word, "a kernel's function cannot be `async`; remove this");
        }
        if let Safety::Unsafe(word) = &signature.safety {
            return refuse(word, "a kernel's function cannot be `unsafe`; remove this");
        }
        if let Some(abi) = &signature.abi {
            return refuse(abi, "a kernel's function has no ABI; remove this");
        }
        let ReturnType::Type(_, result) = &signature.output else {
            return refuse(
                &signature.ident,
                "a kernel's function has no effect but its result; give it one, as in `-> u8`",
            );
        };
        let parameter = |input: &FnArg| match input {
            FnArg::Typed(typed) => refuse_types(&typed.ty).map(|()| Parameter {
                attrs: typed.attrs.clone(),
                pattern: (*typed.pat).clone(),
                ty: (*typed.ty).clone(),
            }),
            FnArg::Receiver(receiver) => Err(Error::new_spanned(
                receiver,
                "a `#[gpu_fn]` cannot be a method; write a free function that takes the value as a parameter",
            )),
        };
        let parameters = signature.inputs.iter().map(parameter).collect::<Result<_>>()?;
        refuse_types(result)?;
        Ok(Signature { name: signature.ident.clone(), parameters, result: (**result).clone() })
    }
}

/// A name for each parameter: the user's, unless that is a pattern.
pub fn parameter_names(parameters: &[Parameter]) -> Vec<Ident> {
    let name = |(index, parameter): (usize, &Parameter)| match &parameter.pattern {
        Pat::Ident(binding) => {
            let mut name = binding.ident.clone();
            name.set_span(Span::mixed_site().located_at(name.span()));
            name
        }
        _ => local(format_args!("{index}")),
    };
    let mut names: Vec<Ident> = parameters.iter().enumerate().map(name).collect();
    // Under `macro_rules!`, two parameters may have one spelling.
    for index in 0..names.len() {
        if names[..index].contains(&names[index]) {
            names[index] = local(index);
        }
    }
    names
}

/// The pieces of a function that takes an operand for each parameter.
pub struct Operands {
    pub generics: TokenStream,
    pub parameters: TokenStream,
    /// The type of `value`.
    pub ty: TokenStream,
    /// The operands, as nested pairs, so that there may be any number.
    pub value: TokenStream,
}

impl Operands {
    pub fn of(parameters: &[Parameter]) -> Operands {
        let (lang, names) = (lang(), parameter_names(parameters));
        let generics: Vec<_> = (0..parameters.len()).map(|index| format_ident!("Operand{index}")).collect();
        let types: Vec<_> = parameters.iter().map(|parameter| &parameter.ty).collect();
        let (mut ty, mut value) = (quote!(()), quote!(()));
        for ((name, generic), plain) in names.iter().zip(&generics).zip(&types).rev() {
            ty = quote!((#lang::Arg<#plain, #generic>, #ty));
            value = quote!((#lang::arg(#name), #value));
        }
        let bounds = types.iter().map(|ty| quote_spanned!(ty.span()=> ::gridfuse::Operand<#ty>));
        Operands { generics: quote!(<#(#generics: #bounds),*>), parameters: quote!(#(#names: #generics),*), ty, value }
    }
}
