//! A checked shape as bytes, to go between nodes or wait in a temporary file. It is never stored.
//!
//! ```text
//! shape = bounds:f64*4 dimension:u32 has_touches:u32 edges:u32 chains:u32 chain*
//! chain = vertices:u32 is_hole:u32 (x:f64 y:f64)*
//! ```

use stipple_geo::{Point, Rect};

use crate::edge::Edge;
use crate::shape::{Chain, LISTED_EDGES_MAX};
use crate::{BoxTree, Dimension, Shape};

/// What [`Shape::encode`] wrote. Reading any other bytes may panic.
#[derive(Clone, Copy)]
pub struct Encoded<'a>(pub &'a [u8]);

impl Shape {
    pub fn encode(&self, out: &mut Vec<u8>) {
        let put =
            |out: &mut Vec<u8>, Point { x, y }| out.extend_from_slice([x, y].map(f64::to_le_bytes).as_flattened());
        put(out, self.bounds.min);
        put(out, self.bounds.max);
        let counts =
            [self.dimension as u32, self.has_touches.into(), self.edges.len() as u32, self.chains.len() as u32];
        out.extend_from_slice(counts.map(u32::to_le_bytes).as_flattened());
        for (chain, (points, is_hole)) in self.chains.iter().zip(self.paths()) {
            let vertices = chain.end - chain.start + u32::from(self.dimension != Dimension::Points);
            out.extend_from_slice([vertices, is_hole.into()].map(u32::to_le_bytes).as_flattened());
            points.for_each(|point| put(out, point));
        }
    }
}

impl Encoded<'_> {
    #[inline]
    pub fn bounds(mut self) -> Rect {
        self.rect()
    }

    /// Roughly the most memory that the shape takes once it is decoded.
    pub fn shape_bytes(mut self) -> usize {
        let (_, [_, _, edges, chains]) = (self.rect(), self.counts());
        let tree_bytes = if edges > LISTED_EDGES_MAX { edges * BoxTree::ITEM_BYTES } else { 0 };
        size_of::<Shape>() + edges * size_of::<Edge>() + chains * size_of::<Chain>() + tree_bytes
    }

    pub fn decode(mut self, shape: &mut Shape) {
        let (bounds, [dimension, has_touches, edges, chains]) = (self.rect(), self.counts());
        shape.reset([Dimension::Points, Dimension::Lines, Dimension::Polygons][dimension]);
        (shape.bounds, shape.has_touches) = (bounds, has_touches != 0);
        shape.edges.reserve_exact(edges);
        shape.chains.reserve_exact(chains);
        for _ in 0..chains {
            let ([vertices, is_hole], mut to, start) = (self.counts(), self.point(), shape.edges.len() as u32);
            if vertices == 1 {
                shape.edges.push(Edge { from: to, to });
            }
            for _ in 1..vertices {
                let from = std::mem::replace(&mut to, self.point());
                shape.edges.push(Edge { from, to });
            }
            shape.chains.push(Chain { start, end: shape.edges.len() as u32, is_hole: is_hole != 0 });
        }
    }

    #[inline]
    fn take<const N: usize>(&mut self) -> [u8; N] {
        let (taken, rest) = self.0.split_first_chunk().expect("the shape is whole");
        self.0 = rest;
        *taken
    }

    #[inline]
    fn counts<const N: usize>(&mut self) -> [usize; N] {
        std::array::from_fn(|_| u32::from_le_bytes(self.take()) as usize)
    }

    #[inline]
    fn point(&mut self) -> Point {
        Point { x: f64::from_le_bytes(self.take()), y: f64::from_le_bytes(self.take()) }
    }

    #[inline]
    fn rect(&mut self) -> Rect {
        Rect { min: self.point(), max: self.point() }
    }
}
