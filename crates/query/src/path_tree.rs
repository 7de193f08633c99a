//! Dotted paths gathered by their common parts, so that one pass over a document can serve all of them.

use std::collections::BTreeMap;

use smallvec::{SmallVec, smallvec};
use stipple_document::{Doc, Result, Value};

use crate::field_path;

/// No path is a prefix of another. Children keep their order of arrival.
#[derive(Clone, Debug)]
pub(crate) struct PathTree<T> {
    children: Vec<(Box<str>, Node<T>)>,
    /// Built only once there are too many children to search in turn.
    positions: BTreeMap<Box<[u8]>, usize>,
}

#[derive(Clone, Debug)]
pub(crate) enum Node<T> {
    Leaf(T),
    Branch(PathTree<T>),
}

/// How a path overlaps one that came before.
pub(crate) enum Collision {
    SameOrAbove,
    Below,
}

const SEARCHED_CHILDREN_MAX: usize = 8;

impl<T> PathTree<T> {
    pub fn new() -> PathTree<T> {
        PathTree { children: Vec::new(), positions: BTreeMap::new() }
    }

    /// The caller has bounded the number of parts.
    pub fn insert(&mut self, dotted: &str, leaf: T) -> Result<(), Collision> {
        let (name, rest) = field_path::split(dotted);
        let node = match (self.position(name.as_bytes()).map(|at| &mut self.children[at].1), rest) {
            (Some(Node::Branch(branch)), Some(rest)) => return branch.insert(rest, leaf),
            (Some(Node::Leaf(_)), Some(_)) => return Err(Collision::Below),
            (Some(_), None) => return Err(Collision::SameOrAbove),
            (None, None) => Node::Leaf(leaf),
            (None, Some(rest)) => {
                let mut branch = PathTree::new();
                branch.insert(rest, leaf)?;
                Node::Branch(branch)
            }
        };
        self.children.push((name.into(), node));
        if self.children.len() > SEARCHED_CHILDREN_MAX {
            for (at, (name, _)) in self.children.iter().enumerate().skip(self.positions.len()) {
                self.positions.insert(name.as_bytes().into(), at);
            }
        }
        Ok(())
    }

    #[inline]
    fn position(&self, name: &[u8]) -> Option<usize> {
        if self.positions.is_empty() {
            self.children.iter().position(|(known, _)| known.as_bytes() == name)
        } else {
            self.positions.get(name).copied()
        }
    }

    #[inline]
    pub fn get(&self, name: &[u8]) -> Option<&Node<T>> {
        self.position(name).map(|at| &self.children[at].1)
    }

    pub fn children(&self) -> impl Iterator<Item = (&str, &Node<T>)> {
        self.children.iter().map(|(name, node)| (&**name, node))
    }

    /// Changes a leaf at the top.
    pub fn replace(&mut self, name: &str, leaf: T) {
        let at = self.position(name.as_bytes()).expect("the name is in the tree");
        self.children[at].1 = Node::Leaf(leaf);
    }

    /// Whether the path, or a start of it, is one of those gathered.
    pub fn meets_leaf(&self, dotted: &str) -> bool {
        let (name, rest) = field_path::split(dotted);
        match self.get(name.as_bytes()) {
            Some(Node::Branch(branch)) => rest.is_some_and(|rest| branch.meets_leaf(rest)),
            node => node.is_some(),
        }
    }

    /// Gives the children at every level the order that they have in a tree which has all these paths.
    pub fn order_like<U>(&mut self, model: &PathTree<U>) {
        self.children.sort_by_key(|(name, _)| model.position(name.as_bytes()));
        for (at, (name, node)) in self.children.iter_mut().enumerate() {
            if let Some(position) = self.positions.get_mut(name.as_bytes()) {
                *position = at;
            }
            if let (Node::Branch(branch), Some(Node::Branch(model))) = (node, model.get(name.as_bytes())) {
                branch.order_like(model);
            }
        }
    }

    /// Whether the test holds for every leaf, which it is given with the last part of its path.
    pub fn all_leaves<'a>(&'a self, test: &mut impl FnMut(&'a str, &'a T) -> bool) -> bool {
        self.children().all(|(name, node)| match node {
            Node::Leaf(leaf) => test(name, leaf),
            Node::Branch(branch) => branch.all_leaves(test),
        })
    }

    pub fn is_empty(&self) -> bool {
        self.children.is_empty()
    }

    /// Visits the document's fields in order, each with its node if it has one, and then the nodes with no field.
    /// Where a name repeats in the document, the node goes with the first.
    pub fn join<'a>(
        &'a self,
        doc: Doc<'a>,
        mut visit: impl FnMut(&'a [u8], Option<Value<'a>>, Option<&'a Node<T>>) -> Result<()>,
    ) -> Result<()> {
        let mut met: SmallVec<[bool; 16]> = smallvec![false; self.children.len()];
        for (name, value) in doc {
            let at = self.position(name).filter(|&at| !std::mem::replace(&mut met[at], true));
            visit(name, Some(value), at.map(|at| &self.children[at].1))?;
        }
        let mut unmet = self.children().zip(met).filter(|(_, met)| !met);
        unmet.try_for_each(|((name, node), _)| visit(name.as_bytes(), None, Some(node)))
    }
}
