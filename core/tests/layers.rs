//! The folders of `src` are layers, and each names only those below it.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use proc_macro2::{TokenStream, TokenTree};

/// From the bottom. The files that lie directly in `src` are below them all.
const LAYERS: [&str; 6] = ["backend", "expr", "device", "lang", "ops", "dynamic"];
/// These gather the public names, so they are above every layer.
const ROOTS: [&str; 4] = ["lib", "private", "prelude", "__private"];
/// What may name one back end: opening it, the plan for an H100, and CUDA's own handles.
const MAY_NAME_A_BACKEND: [&str; 3] = ["device::open", "device::explain", "device::interop"];

type Segments = Vec<String>;

fn is_colon(token: Option<&TokenTree>) -> bool {
    matches!(token, Some(TokenTree::Punct(punct)) if punct.as_char() == ':')
}

/// The paths that some tokens start with: one, or those of a `use` tree.
fn paths_at(tokens: &[TokenTree]) -> Vec<Segments> {
    match tokens.first() {
        Some(TokenTree::Ident(name)) => {
            let goes_on = is_colon(tokens.get(1)) && is_colon(tokens.get(2));
            let tails = if goes_on { paths_at(&tokens[3..]) } else { vec![Vec::new()] };
            tails.into_iter().map(|tail| [vec![name.to_string()], tail].concat()).collect()
        }
        Some(TokenTree::Group(list)) => {
            let items = Vec::from_iter(list.stream());
            let is_comma = |token: &TokenTree| matches!(token, TokenTree::Punct(punct) if punct.as_char() == ',');
            items.split(is_comma).filter(|item| !item.is_empty()).flat_map(paths_at).collect()
        }
        _ => vec![Vec::new()],
    }
}

/// Every path in a module's code that starts at the crate or at a parent, written out from the crate.
fn named_paths(code: TokenStream, module: &[String]) -> Vec<Segments> {
    let (tokens, mut found) = (Vec::from_iter(code), Vec::new());
    for (at, token) in tokens.iter().enumerate() {
        match (token, &tokens[..at]) {
            (TokenTree::Group(body), [.., TokenTree::Ident(keyword), TokenTree::Ident(name)]) if keyword == "mod" => {
                found.extend(named_paths(body.stream(), &[module, &[name.to_string()]].concat()));
            }
            (TokenTree::Group(group), _) => found.extend(named_paths(group.stream(), module)),
            (TokenTree::Ident(start), _) if start == "crate" || start == "gridfuse" => {
                found.extend(paths_at(&tokens[at..]).into_iter().map(|path| path[1..].to_vec()));
            }
            (TokenTree::Ident(start), before) if start == "super" => {
                if matches!(before, [.., TokenTree::Ident(earlier), _, _] if earlier == "super") {
                    continue;
                }
                for path in paths_at(&tokens[at..]) {
                    let ups = path.iter().take_while(|segment| *segment == "super").count();
                    found.push([&module[..module.len().saturating_sub(ups)], &path[ups..]].concat());
                }
            }
            _ => {}
        }
    }
    // What is left of `pub(crate)`.
    found.retain(|path| !path.is_empty());
    found
}

/// Each module under a folder, with its source.
fn modules(folder: &Path, parent: &[String]) -> Vec<(Segments, String)> {
    let mut found = Vec::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        let module = if name == "mod" { parent.to_vec() } else { [parent, &[name]].concat() };
        if path.is_dir() {
            found.extend(modules(&path, &module));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            found.push((module, fs::read_to_string(path).unwrap()));
        }
    }
    found
}

struct Crate {
    modules: Vec<(Segments, String)>,
    /// For each module at the root, and each name that is exported there, that module.
    homes: HashMap<String, String>,
    backends: Vec<String>,
}

impl Crate {
    fn read() -> Crate {
        let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
        let modules = modules(&src, &[]);
        let mut homes = HashMap::new();
        for line in fs::read_to_string(src.join("lib.rs")).unwrap().split("pub use ").skip(1) {
            let tree = line.split(';').next().unwrap().trim_start_matches("crate::");
            for path in paths_at(&Vec::from_iter(tree.parse::<TokenStream>().unwrap())) {
                homes.insert(path[path.len() - 1].clone(), path[0].clone());
            }
        }
        homes.extend(modules.iter().map(|(module, _)| (module[0].clone(), module[0].clone())));
        let folders = fs::read_dir(src.join("backend")).unwrap().map(|entry| entry.unwrap().path());
        let backends = folders.filter(|path| path.is_dir()).map(|path| path.file_name().unwrap().display().to_string());
        Crate { modules, homes, backends: backends.collect() }
    }

    /// A name that is exported by a glob counts as one of the top layer.
    fn height(&self, name: &str) -> usize {
        let home = self.homes.get(name).map_or(if ROOTS.contains(&name) { name } else { "ops" }, String::as_str);
        let layer = LAYERS.iter().position(|&layer| layer == home);
        if ROOTS.contains(&home) { usize::MAX } else { layer.map_or(0, |index| index + 1) }
    }

    fn backend_of<'a>(&self, path: &'a [String]) -> Option<&'a String> {
        path.get(1).filter(|name| path[0] == "backend" && self.backends.contains(name))
    }

    /// What a module names and must not.
    fn breaches(&self, module: &[String], source: &str) -> Vec<String> {
        let (name, height) = (module.join("::"), self.height(&module[0]));
        let may_name_a_backend = height == usize::MAX || MAY_NAME_A_BACKEND.iter().any(|start| name.starts_with(start));
        let is_breach = |path: &Segments| {
            let is_other_backend = self.backend_of(path).is_some_and(|named| Some(named) != self.backend_of(module));
            self.height(&path[0]) > height
                || is_other_backend && !may_name_a_backend
                || ["ops", "lang"].contains(&module[0].as_str()) && path.contains(&"Device".into())
        };
        let paths = named_paths(source.parse().unwrap(), module).into_iter().filter(is_breach);
        paths.map(|path| format!("{name} names {}", path.join("::"))).collect()
    }
}

#[test]
fn imports_go_one_way() {
    let gridfuse = Crate::read();
    let breaches = gridfuse.modules.iter().flat_map(|(module, source)| gridfuse.breaches(module, source));
    assert_eq!(Vec::from_iter(breaches), [""; 0]);
}

#[test]
fn a_breach_is_found_however_it_is_written() {
    let gridfuse = Crate::read();
    for (module, source, count) in [
        ("backend::cpu::sweep", "use crate::expr::Tape;", 1),
        ("backend::cpu::sweep", "use crate::{Error, Mat, backend::{Place, cuda::Cuda}};", 2),
        ("backend::cpu::sweep", "fn f(_: super::super::super::Device) { crate::absdiff(1, 2); }", 2),
        ("backend::cpu::sweep", "mod tests { use super::super::super::Place; use super::super::super::cuda; }", 1),
        ("backend::outputs", "use super::cuda::Stream;", 1),
        ("expr::tape", "/// See [`crate::Device`].\npub(crate) fn f(_: gridfuse::Size) {}", 0),
        ("expr::tape", "use crate::prelude::*;", 1),
        ("device::run", "use crate::backend::cpu::Cpu;", 1),
        ("device::open", "use crate::backend::cpu::Cpu;", 0),
        ("lang::metric", "use crate::ops::reduce::sum;", 1),
        ("ops::sink::store", "use crate::{Device, ViewMut};", 1),
        ("error", "use crate::{Size, backend::Place};", 1),
    ] {
        let found = gridfuse.breaches(&Vec::from_iter(module.split("::").map(String::from)), source);
        assert_eq!(found.len(), count, "`{source}` in {module}: {found:?}");
    }
}
