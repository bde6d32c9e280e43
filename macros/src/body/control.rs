//! Branches, loops and early exits.

use proc_macro2::{Ident, TokenStream};
use quote::quote;
use syn::spanned::Spanned;
use syn::{Arm, Expr, ExprBlock, ExprForLoop, ExprIf, ExprMatch, Label, Lifetime, Pat, RangeLimits, Result};

use super::pattern::{Bindings, Position};
use super::refuse::refuse;
use super::{Code, Translator, matches, sequence, unit};
use crate::names::{builder, keep, lang, node, through};

/// The label that `return` leaves.
const FUNCTION: u32 = 0;

/// A loop or a labelled block.
pub struct Region {
    name: Option<Ident>,
    /// The label that `break` leaves.
    whole: u32,
    /// The label that `continue` leaves, if it is a loop.
    turn: Option<u32>,
}

impl Translator<'_> {
    fn in_region(&mut self, label: Option<&Label>, whole: u32, turn: Option<u32>, block: &syn::Block) -> Result<Code> {
        self.regions.push(Region { name: label.map(|label| label.name.ident.clone()), whole, turn });
        let code = self.block(block);
        self.regions.pop();
        code
    }

    pub(super) fn labelled_block(&mut self, block: &ExprBlock) -> Result<Code> {
        let Some(label) = &block.label else { return self.block(&block.block) };
        let whole = self.number();
        let Code { host, tree } = self.in_region(Some(label), whole, None, &block.block)?;
        Ok(Code { host: quote!(#label #host), tree: node(quote!(Labelled(#whole, #tree))) })
    }

    pub(super) fn leave(&mut self, expr: &Expr) -> Result<Code> {
        let region = |name: &Option<Lifetime>| {
            self.regions.iter().rfind(|region| match name {
                Some(name) => region.name.as_ref() == Some(&name.ident),
                None => region.turn.is_some(),
            })
        };
        let (keyword, label, value) = match expr {
            Expr::Return(it) => (quote!(return), Some(FUNCTION), it.expr.as_deref()),
            Expr::Break(it) => {
                let name = &it.label;
                (quote!(break #name), region(name).map(|region| region.whole), it.expr.as_deref())
            }
            Expr::Continue(it) => (quote!(#it), region(&it.label).and_then(|region| region.turn), None),
            _ => (quote!(), None, None),
        };
        let Some(label) = label else {
            return refuse(expr, "this has no loop to leave; put it inside a `for`, or check its label");
        };
        let Code { host, tree } = value.map_or(Ok(Code { host: quote!(), tree: unit() }), |value| self.expr(value))?;
        Ok(Code { host: quote!(#keyword #host), tree: node(quote!(Leave(#label, #tree))) })
    }

    pub(super) fn branch(&mut self, branch: &ExprIf) -> Result<Code> {
        let (value, otherwise) = (self.temporary(), self.temporary());
        let (condition, before, then) = self.scoped(|this| {
            let (condition, before) = if let Expr::Let(test) = &*branch.cond {
                let (Code { host, tree }, pattern) = (this.operand(&test.expr)?, &test.pat);
                let Bindings { declare, tree: test } = this.bindings(pattern, Position::Refutable, false)?;
                let condition = Code { host: quote!(let #pattern = #host), tree: matches(&test, quote!(#value)) };
                (condition, quote!(let #value = #tree; #declare))
            } else {
                (this.operand(&branch.cond)?, quote!())
            };
            Ok((condition, before, this.block(&branch.then_branch)?))
        })?;
        let Code { host: else_host, tree: else_tree } = match &branch.else_branch {
            Some((_, arm)) => self.expr(arm).map(|Code { host, tree }| Code { host: quote!(else { #host }), tree })?,
            None => Code { host: quote!(), tree: unit() },
        };
        let (Code { host: test_host, tree: test }, Code { host: then_host, tree: then }) = (condition, then);
        let tree = node(quote!(If(#test, #then, #otherwise)));
        Ok(Code {
            host: quote!(if #test_host #then_host #else_host),
            tree: quote!({ let #otherwise = #else_tree; #before #tree }),
        })
    }

    /// A region that the first arm to match leaves with its value.
    pub(super) fn choice(&mut self, choice: &ExprMatch) -> Result<Code> {
        let (lang, builder, label, subject) = (lang(), builder(), self.number(), self.temporary());
        let Code { host, tree } = self.operand(&choice.expr)?;
        let (mut hosts, mut trees) = (Vec::new(), vec![matches(&quote!(#lang::Pattern::Place(#subject, &[])), tree)]);
        for (index, arm) in choice.arms.iter().enumerate() {
            let is_last = index + 1 == choice.arms.len();
            let Code { host, tree } = self.scoped(|this| this.arm(arm, &subject, (!is_last).then_some(label)))?;
            hosts.push(host);
            trees.push(tree);
        }
        let arms = sequence(trees);
        let tree = node(quote!(Labelled(#label, #arms)));
        Ok(Code {
            host: quote!(match #host { #(#hosts)* }),
            tree: quote!({ let #subject = #builder.variable(); #tree }),
        })
    }

    /// The last arm has no label to leave, and needs no test: rustc has checked that some arm matches.
    fn arm(&mut self, arm: &Arm, subject: &Ident, label: Option<u32>) -> Result<Code> {
        let (pattern, guard) = match &arm.pat {
            Pat::Guard(guarded) => (&*guarded.pat, Some(&*guarded.guard)),
            pattern => (pattern, None),
        };
        let (builder, Bindings { declare, tree }) = (builder(), self.bindings(pattern, Position::Refutable, false)?);
        let mut test = matches(&tree, quote!(#builder.term(#subject)));
        let mut guard_host = quote!();
        if let Some(guard) = guard {
            let Code { host, tree } = self.expr(guard)?;
            (guard_host, test) = (quote!(if #host), node(quote!(If(#test, #tree, #builder.term(false)))));
        }
        let Code { host, tree } = self.expr(&arm.body)?;
        let tree = match label {
            Some(label) => {
                let (leave, unit) = (node(quote!(Leave(#label, #tree))), unit());
                node(quote!(If(#test, #leave, #unit)))
            }
            None => sequence(vec![test, tree]),
        };
        Ok(Code { host: quote!(#pattern #guard_host => #host,), tree: quote!({ #declare #tree }) })
    }

    pub(super) fn for_loop(&mut self, repeat: &ExprForLoop) -> Result<Code> {
        let (whole, turn, items) = (self.number(), self.number(), self.temporary());
        let (label, pattern) = (&repeat.label, &repeat.pat);
        let Code { host: source, tree: source_tree } = self.source(&repeat.expr)?;
        let is_constant = self.scope.run_time_value(&repeat.expr).is_none();
        let (Bindings { declare, tree: binding }, Code { host, tree }) = self.scoped(|this| {
            let bindings = this.bindings(pattern, Position::Irrefutable, is_constant)?;
            Ok((bindings, this.in_region(label.as_ref(), whole, Some(turn), &repeat.body)?))
        })?;
        let (binding, body) = (keep(binding), node(quote!(Labelled(#turn, #tree))));
        let turns = node(quote!(For(#binding, #items, #body)));
        let tree = node(quote!(Labelled(#whole, #turns)));
        Ok(Code {
            host: quote!(#label for #pattern in #source #host),
            tree: quote!({ let #items = #source_tree; #declare #tree }),
        })
    }

    /// What a `for` runs over.
    fn source(&mut self, expr: &Expr) -> Result<Code> {
        let (host, variant): (TokenStream, _) = match expr {
            Expr::Group(group) => return self.source(&group.expr),
            Expr::Paren(paren) => return self.source(&paren.expr),
            Expr::Range(range) => {
                let (Some(start), Some(end)) = (&range.start, &range.end) else {
                    return refuse(range, "a kernel unrolls each loop; give this range two constant ends");
                };
                let (Code { host: from, tree: start }, Code { host: to, tree: end }) =
                    (self.bound(start)?, self.bound(end)?);
                let (limits, inclusive) = (range.limits, matches!(range.limits, RangeLimits::Closed(_)));
                (quote!((#from #limits #to)), quote!(Range { start: #start, end: #end, inclusive: #inclusive }))
            }
            Expr::MethodCall(call) if call.method == "rev" && call.args.is_empty() => {
                let Code { host, tree } = self.source(&call.receiver)?;
                (quote!(#host.rev()), quote!(Reversed(#tree)))
            }
            Expr::MethodCall(call) if call.method == "step_by" && call.args.len() == 1 => {
                let Code { host, tree } = self.source(&call.receiver)?;
                let Code { host: stride, tree: stride_tree } = self.bound(&call.args[0])?;
                let stride = through("max", call.method.span(), quote!(#stride, 1));
                (quote!(#host.step_by(#stride)), quote!(Stepped(#tree, #stride_tree)))
            }
            Expr::MethodCall(call) if call.method == "into_iter" => return self.source(&call.receiver),
            _ => {
                let Code { host, tree } = self.expr(expr)?;
                let array = through("array", expr.span(), host);
                (quote!(::core::iter::IntoIterator::into_iter(#array)), quote!(Items(#tree)))
            }
        };
        let lang = lang();
        Ok(Code { host, tree: keep(quote!(#lang::Sequence::#variant)) })
    }

    fn bound(&mut self, expr: &Expr) -> Result<Code> {
        if let Some(name) = self.scope.run_time_value(expr) {
            let advice = "loop to a constant limit, and `break` when the count is reached";
            return refuse(name, format!("a kernel unrolls each loop, and `{name}` is not constant; {advice}"));
        }
        self.operand(expr)
    }
}
