//! Text that indents itself.

/// Lines of C. One that ends in `{` indents those after it, up to one that starts with `}`.
#[derive(Default)]
pub(crate) struct Code {
    text: String,
    depth: usize,
}

impl Code {
    /// Adds one line, or several.
    pub fn push(&mut self, lines: &str) {
        for line in lines.split('\n').map(str::trim) {
            self.depth -= usize::from(line.starts_with('}'));
            if !line.is_empty() {
                self.text.extend(std::iter::repeat_n("    ", self.depth));
            }
            self.text.push_str(line);
            self.text.push('\n');
            self.depth += usize::from(line.ends_with('{'));
        }
    }

    pub fn finish(self) -> String {
        self.text
    }
}

/// Formats whole statements into an emitter's code.
macro_rules! say {
    ($emitter:expr, $($format:tt)*) => {{
        let text = format!($($format)*);
        $emitter.statements(&text)
    }};
}
pub(crate) use say;

/// Items with commas between them.
pub(crate) fn commas(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

/// `base + offset`, as a person would write it.
pub(crate) fn plus(base: &str, offset: i64) -> String {
    match offset {
        0 => base.to_owned(),
        1.. => format!("{base} + {offset}"),
        _ => format!("{base} - {}", -offset),
    }
}
