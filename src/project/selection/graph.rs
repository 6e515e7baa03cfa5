//! dbt's graph as selection sees it, with nodes known by their position.

use std::collections::{HashMap, HashSet};

use crate::project::{Node, Project};

pub struct Graph<'a> {
    pub root_package: &'a str,
    pub nodes: Vec<&'a Node>,
    /// Whether every node is here, so that it can be walked.
    pub complete: bool,
    pub parents: Vec<Vec<usize>>,
    pub children: Vec<Vec<usize>>,
}

impl<'a> Graph<'a> {
    pub fn new(project: &'a Project) -> Self {
        let nodes: Vec<&Node> = project.nodes.values().chain(project.other_nodes.iter().flatten()).collect();
        let positions: HashMap<&str, usize> =
            nodes.iter().enumerate().map(|(position, node)| (node.unique_id.as_str(), position)).collect();
        let mut parents = vec![Vec::new(); nodes.len()];
        let mut children = parents.clone();
        for (child, node) in nodes.iter().enumerate() {
            for &parent in node.depends_on.nodes.iter().filter_map(|id| positions.get(id.as_str())) {
                parents[child].push(parent);
                children[parent].push(child);
            }
        }
        let complete = project.other_nodes.is_some();
        Self { root_package: &project.name, nodes, complete, parents, children }
    }
}

/// `start`, and the nodes that are at most `depth` steps from it.
pub fn reach(edges: &[Vec<usize>], start: &HashSet<usize>, depth: usize) -> HashSet<usize> {
    let mut reached = start.clone();
    let mut layer: Vec<usize> = start.iter().copied().collect();
    for _ in 0..depth {
        layer =
            layer.iter().flat_map(|&from| &edges[from]).copied().filter(|&to| reached.insert(to)).collect();
        if layer.is_empty() {
            break;
        }
    }
    reached
}
