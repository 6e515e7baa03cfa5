//! One term of a selection, such as `2+tag:daily+`. Throughout, `None` means that dbt must be asked.

use std::collections::HashSet;

use glob::{MatchOptions, Pattern};

use super::graph::{Graph, reach};
use crate::project::Node;

const WILDCARDS: [char; 4] = ['*', '?', '[', ']'];

pub struct Criterion<'a> {
    method: &'a str,
    value: &'a str,
    /// `@`
    childrens_parents: bool,
    parents: Option<usize>,
    children: Option<usize>,
}

impl<'a> Criterion<'a> {
    pub fn parse(term: &'a str) -> Option<Self> {
        let is_digit = |c: char| c.is_ascii_digit();
        let depth = |digits: &str| if digits.is_empty() { Some(usize::MAX) } else { digits.parse().ok() };
        let (childrens_parents, rest) = term.strip_prefix('@').map_or((false, term), |rest| (true, rest));
        let (parents, rest) = match rest.split_once('+') {
            Some((digits, rest)) if digits.chars().all(is_digit) => (Some(depth(digits)?), rest),
            _ => (None, rest),
        };
        let (children, rest) = match rest.rsplit_once('+') {
            Some((rest, digits)) if digits.chars().all(is_digit) => (Some(depth(digits)?), rest),
            _ => (None, rest),
        };
        let (method, value) = rest.split_once(':').unwrap_or_else(|| (implied_method(rest), rest));
        let dbt_refuses = childrens_parents && children.is_some();
        let plain = !value.is_empty() && !value.contains('\\');
        if !plain || dbt_refuses {
            return None;
        }
        Some(Self { method, value, childrens_parents, parents, children })
    }

    /// The name, if this asks for a model by its name.
    pub fn name(&self) -> Option<&'a str> {
        (self.method == "fqn" && !self.value.contains(WILDCARDS)).then_some(self.value)
    }

    pub fn select(&self, graph: &Graph) -> Option<HashSet<usize>> {
        let matched = self.matches(graph)?;
        if !graph.complete && (self.childrens_parents || self.parents.or(self.children).is_some()) {
            return None;
        }
        let descendants = |depth| reach(&graph.children, &matched, depth);
        if self.childrens_parents {
            return Some(reach(&graph.parents, &descendants(usize::MAX), usize::MAX));
        }
        let ancestors = reach(&graph.parents, &matched, self.parents.unwrap_or(0));
        Some(&ancestors | &descendants(self.children.unwrap_or(0)))
    }

    /// The nodes that it names, before `+` and `@`.
    pub fn matches(&self, graph: &Graph) -> Option<HashSet<usize>> {
        let value = self.value;
        let is_materialized_so = |node: &Node| node.config.materialized.as_deref() == Some(value);
        match self.method {
            "fqn" => by_name(graph, value),
            "path" => by_path(graph, value),
            "source" => by_source(graph, value),
            "tag" => {
                let wanted = Wildcard::new(value)?;
                Some(those(graph, |node| node.tags.iter().any(|tag| wanted.matches(tag))))
            }
            "package" => {
                let wanted = Wildcard::new(if value == "this" { graph.root_package } else { value })?;
                Some(those(graph, |node| wanted.matches(&node.package_name)))
            }
            "config.materialized" => Some(those(graph, is_materialized_so)),
            _ => None,
        }
    }
}

fn implied_method(value: &str) -> &'static str {
    let lower = value.to_lowercase();
    if value.contains('/') {
        "path"
    } else if [".sql", ".py", ".csv"].iter().any(|extension| lower.ends_with(extension)) {
        "file"
    } else {
        "fqn"
    }
}

fn those(graph: &Graph, wanted: impl Fn(&Node) -> bool) -> HashSet<usize> {
    graph.nodes.iter().enumerate().filter(|(_, node)| wanted(node)).map(|(at, _)| at).collect()
}

fn by_name(graph: &Graph, value: &str) -> Option<HashSet<usize>> {
    // Releases of dbt disagree about any wildcard but a last `*` that stands alone.
    if value != "*" && value.strip_suffix(".*").unwrap_or(value).contains(WILDCARDS) {
        return None;
    }
    let parts: Vec<&str> = value.split('.').collect();
    let last_two = parts[parts.len().saturating_sub(2)..].join("_");
    let names = |fqn: &[String], is_versioned: bool| {
        let by_leaf = match fqn {
            [.., name, version] if is_versioned => name == value || format!("{name}_{version}") == last_two,
            _ => fqn.last().is_some_and(|name| name == value),
        };
        let mut flat = fqn.iter().flat_map(|segment| segment.split('.'));
        by_leaf || parts.iter().all(|part| flat.next().is_some_and(|own| *part == "*" || own == *part))
    };
    Some(those(graph, |node| {
        let unscoped = node.fqn.get(1..).unwrap_or_default();
        let is_versioned = node.version.is_some() && node.fqn.len() > 2;
        node.source_name.is_none() && (names(&node.fqn, is_versioned) || names(unscoped, is_versioned))
    }))
}

fn by_source(graph: &Graph, value: &str) -> Option<HashSet<usize>> {
    let parts = match value.split('.').collect::<Vec<_>>()[..] {
        [source] => ["*", source, "*"],
        [source, table] => ["*", source, table],
        [package, source, table] => [package, source, table],
        _ => return None,
    };
    let [Some(package), Some(source), Some(table)] = parts.map(Wildcard::new) else { return None };
    Some(those(graph, |node| {
        let is_in_source = node.source_name.as_ref().is_some_and(|name| source.matches(name));
        is_in_source && table.matches(&node.name) && package.matches(&node.package_name)
    }))
}

fn by_path(graph: &Graph, value: &str) -> Option<HashSet<usize>> {
    let steps: Vec<&str> = components(value).collect();
    let folder_only = value.ends_with('/');
    if steps.is_empty() || steps.contains(&"..") || value.starts_with('/') || value.contains(':') {
        return None;
    }
    let steps: Vec<Wildcard> = steps.into_iter().map(Wildcard::new).collect::<Option<_>>()?;
    let mut in_root = HashSet::new();
    let mut in_packages = HashSet::new();
    let mut matched = HashSet::new();
    for (position, node) in graph.nodes.iter().enumerate() {
        // The YAML file that describes a node is written as `package://path`.
        let described_in = node.patch_path.as_deref().and_then(|path| path.rsplit("://").next());
        let described_in = described_in.unwrap_or_default();
        for (path, by_folder) in [(&*node.original_file_path, true), (described_in, false)] {
            let mut rest = components(path);
            let head = steps.iter().map(|step| rest.next().filter(|name| step.matches(name)));
            let Some(head) = head.collect::<Option<Vec<&str>>>() else { continue };
            let is_file = rest.next().is_none();
            if is_file && folder_only {
                // Releases of Python disagree.
                return None;
            }
            if is_file || by_folder {
                matched.insert(position);
                let found =
                    if node.package_name == graph.root_package { &mut in_root } else { &mut in_packages };
                found.insert(head);
            }
        }
    }
    // dbt looks for the path in the root project's folder, then takes any package's nodes that have it too.
    in_packages.is_subset(&in_root).then_some(matched)
}

fn components(path: &str) -> impl Iterator<Item = &str> {
    path.split(['/', '\\']).filter(|name| !name.is_empty() && *name != ".")
}

/// The part of Python's `fnmatch` that `glob` agrees with.
struct Wildcard(Pattern);

impl Wildcard {
    fn new(pattern: &str) -> Option<Self> {
        if pattern.contains(['[', ']']) || pattern.contains("**") {
            return None;
        }
        Pattern::new(pattern).ok().map(Self)
    }

    fn matches(&self, text: &str) -> bool {
        self.0.matches_with(text, MatchOptions { case_sensitive: !cfg!(windows), ..MatchOptions::new() })
    }
}
