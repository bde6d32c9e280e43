//! Matching patterns.

use gridfuse_codegen::ir::{BinaryOp, Type, Value};

use super::data::Key;
use super::flow::Outcome;
use super::{Data, Flow, ILL_TYPED, Tracer};
use crate::lang::{Limit, Operator, Pattern};

impl<'a> Tracer<'a> {
    /// Binds the pattern's variables, and gives whether `value` matches.
    pub(super) fn matches(&mut self, pattern: &Pattern<'a>, value: &Data) -> Flow<Value> {
        let flags: Flow<Vec<Value>> = match *pattern {
            Pattern::Any => Ok(Vec::new()),
            Pattern::Place(variable, path) => self.assign(variable, path, None, value).map(|()| Vec::new()),
            Pattern::Equal(limit) => return self.compare(Operator::Eq, value, limit),
            Pattern::AtLeast(limit) => return self.compare(Operator::Ge, value, limit),
            Pattern::AtMost(limit) => return self.compare(Operator::Le, value, limit),
            Pattern::Below(limit) => return self.compare(Operator::Lt, value, limit),
            Pattern::Either(cases) => return self.either(cases, value),
            Pattern::All(patterns) => patterns.iter().map(|pattern| self.matches(pattern, value)).collect(),
            Pattern::List(head, middle, tail) => {
                let (first, rest) = value.parts()?.split_at_checked(head.len()).ok_or(ILL_TYPED)?;
                let (between, last) = rest.split_at(rest.len().checked_sub(tail.len()).ok_or(ILL_TYPED)?);
                let between = Data::list(between.to_vec());
                let pairs = head.iter().zip(first).chain([(middle, &between)]).chain(tail.iter().zip(last));
                pairs.map(|(pattern, part)| self.matches(pattern, part)).collect()
            }
            Pattern::Record(fields) => fields
                .iter()
                .map(|&(name, ref pattern)| {
                    let field = self.part(value, Key::Field(name))?;
                    self.matches(pattern, &field)
                })
                .collect(),
        };
        Ok(self.graph.all(flags?))
    }

    /// The first case that matches gives the variables their values.
    fn either(&mut self, cases: &[Pattern<'a>], value: &Data) -> Flow<Value> {
        let mut any = self.graph.truth(false);
        let mut outcomes = Vec::new();
        for case in cases {
            let flag = self.matches(case, value)?;
            any = self.graph.binary(BinaryOp::Or, any, flag);
            outcomes.push((flag, Outcome { value: Data::unit(), variables: self.frame.variables.clone() }));
        }
        self.resume(outcomes, None).map(|_| any)
    }

    fn compare(&mut self, operator: Operator, value: &Data, limit: Limit<'a>) -> Flow<Value> {
        let limit = match limit {
            Limit::Constant(constant) => self.eval(constant)?,
            Limit::Digits(digits) => {
                let ty = self.graph.ty(value.scalar()?);
                let bits = match ty {
                    Type::F32 => digits.parse().ok().map(|number: f32| number.to_bits().into()),
                    Type::F64 => digits.parse().ok().map(f64::to_bits),
                    _ => digits.parse().ok().map(|number: i128| number as u64),
                };
                Data::Scalar(self.graph.constant(ty, bits.ok_or(ILL_TYPED)?))
            }
        };
        self.binary(operator, value, &limit)
    }
}
