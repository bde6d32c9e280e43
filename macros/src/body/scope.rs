//! Which variables are known when a kernel is built.

use proc_macro2::Ident;
use syn::visit::{self, Visit};
use syn::{Expr, ExprMethodCall, ExprPath};

/// The variables in scope, innermost last, and whether each is constant. It serves only to refuse a loop early.
#[derive(Clone, Default)]
pub struct Scope(Vec<(Ident, bool)>);

impl Scope {
    pub fn declare(&mut self, name: &Ident, is_constant: bool) {
        self.0.push((name.clone(), is_constant));
    }

    /// The first variable in an expression that may differ between pixels or calls.
    pub fn run_time_value<'e>(&self, expr: &'e Expr) -> Option<&'e Ident> {
        let mut search = Search { scope: self, found: None };
        search.visit_expr(expr);
        search.found
    }
}

struct Search<'s, 'e> {
    scope: &'s Scope,
    found: Option<&'e Ident>,
}

impl<'e> Visit<'e> for Search<'_, 'e> {
    fn visit_expr_path(&mut self, path: &'e ExprPath) {
        let varies =
            |name: &&Ident| self.scope.0.iter().rfind(|(known, _)| known == *name).is_some_and(|found| !found.1);
        self.found = self.found.or(path.path.get_ident().filter(varies));
    }

    fn visit_expr_method_call(&mut self, call: &'e ExprMethodCall) {
        // The length of an array is part of its type.
        if call.method != "len" {
            visit::visit_expr_method_call(self, call);
        }
    }
}
