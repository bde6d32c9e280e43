//! What a back end says of a program that it is not asked to run.

/// How a back end would run a program.
pub(crate) struct Explanation {
    /// One for each pass that runs.
    pub passes: Vec<PassPlan>,
    /// The generated CUDA, if there is any.
    pub cuda_source: String,
}

/// How a back end would run one pass.
pub(crate) struct PassPlan {
    /// Its program's place in the call.
    pub work: usize,
    /// The pass's place in that program.
    pub index: usize,
    /// What a profiler or a trace calls it.
    pub name: String,
    /// How it visits its pixels, in one line.
    pub strategy: String,
    /// How its work is divided, as in `264 blocks`.
    pub division: String,
    pub scratch_bytes: Option<u64>,
    /// `None` on the CPU.
    pub launch: Option<PlannedLaunch>,
}

/// What a GPU's planner decided for one launch. Tests ask this, and do not search the CUDA text.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct PlannedLaunch {
    pub techniques: Vec<&'static str>,
    pub blocks: u32,
    pub threads: u32,
    pub lanes: u32,
}
