//! The moves that a server has been sent, and which of them it has acknowledged. Fixes count from one.

use std::collections::VecDeque;

use fastrand::Rng;

pub struct Journal {
    /// The row of each move.
    pub rows: Vec<u32>,
    /// By row, the last fix that was sent.
    pub fixes: Vec<u32>,
    /// Whether each move has been acknowledged, from the first that has not.
    unsettled: VecDeque<bool>,
}

impl Journal {
    pub fn new(vehicles: usize) -> Self {
        Self { rows: Vec::new(), fixes: vec![0; vehicles], unsettled: VecDeque::new() }
    }

    pub fn sent(&self) -> usize {
        self.rows.len()
    }

    /// Every move up to this fix has been acknowledged.
    pub fn settled(&self) -> usize {
        self.sent() - self.unsettled.len()
    }

    /// Any row that has no move in flight, since two could take effect in either order.
    pub fn idle_row(&self, random: &mut Rng) -> usize {
        let is_idle = |fix: usize| fix <= self.settled() || self.unsettled[fix - self.settled() - 1];
        let mut rows = std::iter::repeat_with(|| random.usize(..self.fixes.len()));
        rows.find(|&row| is_idle(self.fixes[row] as usize)).expect("there are more vehicles than connections")
    }

    /// Notes a move, and gives its fix.
    pub fn send(&mut self, row: usize) -> u32 {
        self.rows.push(row as u32);
        self.unsettled.push_back(false);
        self.fixes[row] = self.sent() as u32;
        self.fixes[row]
    }

    pub fn acknowledge(&mut self, fix: u32) {
        let place = fix as usize - self.settled() - 1;
        self.unsettled[place] = true;
        while self.unsettled.pop_front_if(|is_acknowledged| *is_acknowledged).is_some() {}
    }
}
