//! Running part of a test in other processes.

use std::ffi::OsStr;
use std::process::{self, Command, ExitStatus, Stdio};
use std::{env, thread};

const ROLE: &str = "GRIDFUSE_TEST_ROLE";
const ANSWER: &str = "the child's answer: ";

/// In a child, calls `body` with the child's role, hands back its answer and exits. In the test itself, does nothing.
pub fn serve(body: impl FnOnce(&str) -> gridfuse::Result<String>) {
    if let Ok(role) = env::var(ROLE) {
        let answer = body(&role).unwrap_or_else(|error| format!("error: {error}"));
        println!("\n{ANSWER}{}", answer.replace('\n', " "));
        process::exit(0);
    }
}

/// The calling test, to be run again as far as its call of [`serve`].
pub struct Child(Command);

pub struct Running(process::Child);

pub struct Outcome {
    pub status: ExitStatus,
    pub answer: Option<String>,
    pub output: String,
}

impl Child {
    pub fn new(role: &str) -> Child {
        let mut command = Command::new(env::current_exe().unwrap());
        let test = thread::current().name().unwrap().to_owned();
        command.args([&test, "--exact", "--nocapture", "--test-threads=2"]).env(ROLE, role);
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        Child(command)
    }

    pub fn with(mut self, variable: &str, value: impl AsRef<OsStr>) -> Child {
        self.0.env(variable, value);
        self
    }

    pub fn without(mut self, variable: &str) -> Child {
        self.0.env_remove(variable);
        self
    }

    pub fn start(mut self) -> Running {
        Running(self.0.spawn().unwrap())
    }

    pub fn outcome(self) -> Outcome {
        self.start().outcome()
    }

    #[track_caller]
    pub fn answer(self) -> String {
        self.start().answer()
    }
}

impl Running {
    pub fn outcome(self) -> Outcome {
        let process::Output { status, stdout, stderr } = self.0.wait_with_output().unwrap();
        let output = String::from_utf8_lossy(&[stdout, stderr].concat()).into_owned();
        let answer = output.lines().find_map(|line| line.strip_prefix(ANSWER)).map(str::to_owned);
        Outcome { status, answer, output }
    }

    /// Fails the test unless the child ends well.
    #[track_caller]
    pub fn answer(self) -> String {
        match self.outcome() {
            Outcome { status, answer: Some(answer), .. } if status.success() => answer,
            Outcome { status, output, .. } => panic!("the child failed: {status}\n{output}"),
        }
    }
}
