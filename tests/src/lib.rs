//! What the suites in this package share.
